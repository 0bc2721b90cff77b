"""`Api`: one actor's access to the cluster, and all that a component is given.

Reads come from the store as an informer's come from its cache: they are not actions. Each write is an `api.*` action
that reactors may fail, with a `Failure`.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from harness.api import errors
from harness.api.bodies import at_key, read_object
from harness.api.containers import Containers
from harness.api.definitions import OnDemand
from harness.api.kinds import Kind
from harness.api.options import DeleteOptions, WriteOptions
from harness.api.reader import Reader
from harness.api.server import Server
from harness.api.verbs import binding, deletion, eviction
from harness.api.write import AdmissionStep
from harness.core.action import Action
from harness.model.frozen import EMPTY, FrozenDict, Json, dig, freeze, merge
from harness.model.manifests import from_models, is_model
from harness.model.objects import Object, as_object, key_of

T = TypeVar("T")

TEST_ACTOR = "test"
"""The test's own hands, which no reactor intercepts."""


class Api(Reader):
    """A write to an object is meant for that object: if another has taken its name since, the write is a conflict."""

    def __init__(self, server: Server, actor: str, options: WriteOptions | None = None) -> None:
        super().__init__(server)
        self.server = server
        self.actor = actor
        self.runtime = server.runtime
        self.clock = server.runtime.clock
        self.loop = server.runtime.loop
        self.reactors = server.runtime.reactors
        self._options = options or WriteOptions(actor)

    def acting_as(self, actor: str) -> "Api":
        return Api(self.server, actor)

    def serve_containers(self, containers: Containers) -> None:
        """Have `containers` answer the requests for `log` and `exec`."""
        self.server.containers = containers

    def generate_name(self, kind: str, prefix: str, namespace: str = "") -> str:
        """A name that no object of the kind has, drawn as for `generateName`."""
        return self.server.free_name(self.kinds.named(kind), namespace, prefix)

    def admit(self, path: str, step: AdmissionStep, *, mutating: bool = True) -> None:
        """Add an admission step for the creates and updates at a path, such as `pods` or `pods/binding`."""
        steps = self.server.mutating_admission if mutating else self.server.validating_admission
        steps.setdefault(path, []).append(step)

    def define_on_demand(self, kind: str, resource: str, load: Callable[[], Json]) -> None:
        """Have a CustomResourceDefinition installed when the test first applies or loads an object of its kind."""
        self.server.definitions.on_demand[kind] = OnDemand(resource, load)

    def create(self, manifest: Json) -> Object:
        server, options, obj = self.server, self._options, as_object(manifest)
        kind, metadata = server.kinds.of(obj), obj["metadata"]
        if not metadata.get("name") and isinstance(prefix := metadata.get("generateName"), str) and prefix:
            name = server.free_name(kind, metadata.get("namespace", ""), prefix)
            obj = Object(obj, metadata=FrozenDict(metadata, name=name))
        return self._write(
            "api.create", obj, lambda: server.create(kind, read_object(kind, obj, None, options), options)
        )

    def update(self, manifest: Json, subresource: str | None = None) -> Object:
        """Replace an object. If it names a `resourceVersion`, that must be the current one."""
        obj = as_object(manifest)
        return self._write("api.update", obj, lambda: self._change(obj, lambda _: obj, subresource), subresource)

    def set_status(self, obj: Object, status: Json) -> Object:
        """Replace the status of the object's current version. An unchanged status is no write and no action."""
        kind = self.server.kinds.of(obj)
        current = self._current(kind, obj)
        if current.get("status") == status:
            return current
        submitted = read_object(kind, {**current, "status": status}, current, self._options)
        if submitted.get("status") is current.get("status"):
            return current
        version = self.server.store.version

        def write() -> Object:
            if self.server.store.version == version:
                return self.server.update(kind, submitted, current, "status", self._options)
            return self._change(obj, lambda old: {**old, "status": status}, "status")  # A reactor has written.

        return self._write("api.update", submitted, write, "status")

    def patch(self, obj: Object, patch: Json, subresource: str | None = None) -> Object:
        """Merge-patch the object's current version."""
        patch = freeze(patch)

        def write() -> Object:
            return self._change(obj, lambda old: merge(old, patch), subresource)

        return self._write("api.patch", obj, write, subresource, patch=patch)

    def annotate(self, obj: Object, patch: Json) -> Object:
        """As `patch`, at half the cost, for a frozen patch of annotations alone whose keys are known to be valid."""
        kind, annotations = self.server.kinds.of(obj), patch["metadata"]["annotations"]

        def write() -> Object:
            return self.server.annotate(kind, self._current(kind, obj), annotations, self._options)

        return self._write("api.patch", obj, write, patch=patch)

    def delete(self, obj: Object, *, grace_period: int | None = None, propagation: str | None = None) -> Object:
        """With no `propagation`, a Job or a ReplicationController orphans its pods."""
        kind, options = self.server.kinds.of(obj), DeleteOptions(grace_period, propagation, obj.uid or None)
        return self._write("api.delete", obj, lambda: deletion.delete(self.server, kind, key_of(obj), options).object)

    def bind(self, pod: Object, node: str, *, annotations: Json = EMPTY) -> Object:
        """The `annotations` are added to the pod in the same write."""
        if not isinstance(node, str) or not isinstance(pod, dict):
            given = f"{type(pod).__name__} and {type(node).__name__}"
            raise TypeError(
                f"bind takes a pod's object and a node's name, such as pod.object and node.name; got {given}"
            )
        kind = self.server.kinds.of(pod)

        def write() -> Object:
            return binding.bind(self.server, kind, self._current(kind, pod), node, self._options, annotations)

        return self._write("api.bind", pod, write, node=node)

    def evict(self, pod: Object, *, grace_period: int | None = None) -> Object:
        """Delete a pod if its disruption budget allows; otherwise a 429."""
        kind, options = self.server.kinds.of(pod), DeleteOptions(grace_period, uid=pod.uid or None)
        return self._write("api.evict", pod, lambda: eviction.evict(self.server, kind, key_of(pod), options))

    def event(self, about: Object, type_: str, reason: str, message: str, *, field_path: str = "") -> None:
        """Report a `Normal` or `Warning` Event. That is no action, and can't fail."""
        self.server.events.record(self.actor, about, type_, reason, message, field_path)

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        """Reactors run, but nothing is stored, recorded or counted, and no uid or name is used up."""
        identities = self.server.identities.save()
        try:
            with self.loop.held(), self.reactors.dry_run(), self.server.store.transaction(commit=False):
                yield
        finally:
            self.server.identities.resume(identities)

    def _current(self, kind: Kind, obj: Object) -> Object:
        metadata = obj["metadata"]
        current = self.server.get(kind, (metadata.get("namespace", ""), metadata["name"]))
        if current is not obj and metadata.get("uid", current.uid) != current.uid:
            raise errors.replaced(kind, obj.name, obj.uid, current.uid)
        return current

    def _change(self, obj: Object, change: Callable[[Object], Json], subresource: str | None) -> Object:
        kind = self.server.kinds.of(obj)
        old = self._current(kind, obj)
        new = read_object(kind, change(old), old, self._options)
        if new["metadata"] is not old["metadata"]:
            new = at_key(new, key_of(old))
        return self.server.update(kind, new, old, subresource, self._options)

    def _write(
        self,
        point: str,
        obj: Object,
        real: Callable[[], Object],
        subresource: str | None = None,
        *,
        node: str | None = None,
        patch: Json | None = None,
    ) -> Object:
        kind, metadata = obj["kind"], obj["metadata"]
        if node is None and kind == "Pod" and isinstance(spec := obj.get("spec", EMPTY), dict):
            node = spec.get("nodeName")
        namespace, name = metadata.get("namespace"), metadata.get("name")
        action = Action(point, self.actor, kind, namespace, name, obj, subresource=subresource, node=node, patch=patch)
        return perform(self.server, action, real, _named_stand_in)


def perform(server: Server, action: Action, real: Callable[[], T], stand_in: Callable[[Any], T | None]) -> T:
    """Offer an `api.*` action to the reactors, and note it as the cause of what it stores."""
    store = server.store
    outer, store.cause = store.cause, action
    try:
        return server.runtime.reactors.step(action, real, stand_in, () if action.actor == TEST_ACTOR else None)
    finally:
        store.cause = outer


def _named_stand_in(value: object) -> Object | None:
    """A component goes on to use what it gets, where a client is only sent it."""
    obj = stand_in_object(value)
    return obj if dig(obj, ("metadata", "name")) else None


def stand_in_object(value: object) -> Object | None:
    """What a reactor returned, if it can stand for an object."""
    return as_object(from_models(value)) if isinstance(value, Mapping) or is_model(value) else None
