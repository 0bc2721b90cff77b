"""`Api`: one actor's access to the cluster, and all that a component is given.

Reads come from the store as an informer's come from its cache: they are not actions. Each write is an `api.*` action
that reactors may fail, with a `Failure`.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from harness.api import deletion, pod_verbs
from harness.api.server import Server
from harness.api.store import Handler, Index, Indexer
from harness.core.action import Action
from harness.model.frozen import Json, freeze, merge, replace
from harness.model.manifests import from_models, is_model
from harness.model.objects import Key, Object, as_object, key_of, with_metadata
from harness.model.selectors import Selector, as_selector

TEST_ACTOR = "test"
"""The test's own hands, which no reactor intercepts."""


class Api:
    def __init__(self, server: Server, actor: str) -> None:
        self.server = server
        self.actor = actor
        self.runtime = server.runtime
        self.clock = server.runtime.clock
        self.loop = server.runtime.loop
        self.reactors = server.runtime.reactors

    def acting_as(self, actor: str) -> "Api":
        return Api(self.server, actor)

    def objects(self, kind: str) -> Mapping[Key, Object]:
        """A live view of a kind's objects by namespace and name, in the order of their creation."""
        return self.server.store.table(self.server.kinds.named(kind).resource).objects

    def find(self, kind: str, name: str, namespace: str = "") -> Object | None:
        return self.server.find(self.server.kinds.named(kind), (namespace, name))

    def get(self, kind: str, name: str, namespace: str = "") -> Object:
        """Raises `NotFound`."""
        return self.server.get(self.server.kinds.named(kind), (namespace, name))

    def list(
        self, kind: str, namespace: str | None = None, labels: str | Json | Selector | None = None, fields: str = ""
    ) -> list[Object]:
        """A sorted scan. Work that repeats should use an `index`."""
        return self.server.select(self.server.kinds.named(kind), namespace, as_selector(labels), fields)

    def index(self, kind: str, indexer: Indexer) -> Index:
        return self.server.store.table(self.server.kinds.named(kind).resource).index(indexer)

    def watch(self, kind: str, handler: Handler) -> None:
        """Call `handler(old, new)` for each object that exists, and then inside each write. It must not write."""
        table = self.server.store.table(self.server.kinds.named(kind).resource)
        table.handlers.append(handler)
        for obj in table.objects.values():
            handler(None, obj)

    def watch_everything(self, handler: Handler) -> None:
        """As `watch`, for all kinds, custom ones included."""
        self.server.store.handlers.append(handler)
        for table in list(self.server.store.tables.values()):
            for obj in table.objects.values():
                handler(None, obj)

    def create(self, manifest: Json) -> Object:
        obj = as_object(manifest)
        kind = self.server.kinds.of(obj)
        prefix = obj["metadata"].get("generateName")
        while prefix and not obj.name:
            name = self.server.identities.name(prefix)
            if self.server.find(kind, (obj.namespace, name)) is None:
                obj = with_metadata(obj, name=name)
        return self._write("api.create", obj, lambda: self.server.create(kind, obj))

    def update(self, manifest: Json, subresource: str | None = None) -> Object:
        """Replace an object. If it names a `resourceVersion`, that must be the current one."""
        obj = as_object(manifest)
        kind = self.server.kinds.of(obj)
        return self._write(
            "api.update", obj, lambda: self.server.update(kind, obj, subresource), subresource=subresource
        )

    def set_status(self, obj: Object, status: Json) -> Object:
        """Replace the status of the object's current version. An unchanged status is no write and no action."""
        kind, key = self.server.kinds.of(obj), key_of(obj)
        current = self.server.get(kind, key)
        if current.get("status") == status:
            return current
        frozen = freeze(status)

        def write() -> Object:
            return self.server.update(kind, replace(self.server.get(kind, key), status=frozen), "status")

        return self._write("api.update", replace(current, status=frozen), write, subresource="status")

    def patch(self, obj: Object, patch: Json, subresource: str | None = None) -> Object:
        """Merge-patch the object's current version."""
        kind, key, patch = self.server.kinds.of(obj), key_of(obj), freeze(patch)

        def write() -> Object:
            return self.server.update(kind, merge(self.server.get(kind, key), patch), subresource)

        return self._write("api.patch", obj, write, subresource=subresource, patch=patch)

    def delete(self, obj: Object, *, grace_period: int | None = None, propagation: str | None = None) -> Object:
        kind = self.server.kinds.of(obj)
        return self._write(
            "api.delete", obj, lambda: deletion.delete(self.server, kind, key_of(obj), grace_period, propagation)
        )

    def bind(self, pod: Object, node: str) -> Object:
        return self._write("api.bind", pod, lambda: pod_verbs.bind(self.server, key_of(pod), node), node=node)

    def evict(self, pod: Object, *, grace_period: int | None = None) -> Object:
        """Delete a pod if its disruption budget allows; otherwise a 429."""
        return self._write("api.evict", pod, lambda: pod_verbs.evict(self.server, key_of(pod), grace_period))

    def event(self, about: Object, type_: str, reason: str, message: str, *, field_path: str = "") -> None:
        """Report a `Normal` or `Warning` Event. That is no action, and can't fail."""
        self.server.events.record(self.actor, about, type_, reason, message, field_path)

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        """Reactors run, but nothing is stored, recorded or counted."""
        with self.loop.held(), self.reactors.dry_run(), self.server.store.transaction(commit=False):
            yield

    def _write(self, point: str, obj: Object, real: Callable[[], Object], **details: Any) -> Object:
        __tracebackhide__ = True
        if obj["kind"] == "Pod":
            details.setdefault("node", (obj.get("spec") or {}).get("nodeName"))
        action = Action.about(point, self.actor, obj, **details)
        return self.reactors.step(action, real, stand_in_object, () if self.actor == TEST_ACTOR else None)


def stand_in_object(value: object) -> Object | None:
    """What a reactor returned, if it can stand for an object."""
    return as_object(from_models(value)) if isinstance(value, Mapping) or is_model(value) else None
