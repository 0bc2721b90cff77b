"""`Writer`: one actor's changes to the cluster.

Each method builds a `Call` and hands it to the request path, so each write is an `api.*` action that reactors may fail,
with a `Failure`. A write to an object is meant for that object: if another has taken its name since, it is a conflict.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.api.bodies import read_object, stand_in_object
from harness.api.call import Call
from harness.api.kinds import Kind
from harness.api.options import DeleteOptions, WriteOptions
from harness.api.pipeline import handle
from harness.api.server import ApiServer
from harness.api.users import User
from harness.api.verbs.binding import Binding
from harness.api.verbs.decoding import DecodedStatus
from harness.core.errors import suggestion
from harness.model.frozen import EMPTY, Json, dig, freeze
from harness.model.objects import Object, as_object

_WITH_OWN_VERB = ("binding", "eviction", "log", "exec", "token")


class Writer:
    """Writes in the name of one actor and one user. An unknown field is dropped with an `ApiWarning`."""

    def __init__(self, server: ApiServer, actor: str, user: User, options: WriteOptions | None = None) -> None:
        self._server = server
        self.actor = actor
        self.user = user
        self._options = options or WriteOptions(actor, field_validation="Warn")

    def create(self, manifest: Json) -> Object:
        obj = as_object(manifest)
        return self._call("create", self._server.kinds.of(obj), obj, None, self._options, obj)

    def update(self, manifest: Json, subresource: str | None = None) -> Object:
        """Replace an object. If it names a `resourceVersion`, that must be the current one."""
        obj = as_object(manifest)
        kind = self._server.kinds.of(obj)
        if subresource is not None:
            _check_subresource(kind, subresource)
        if subresource == "scale" and kind.scale is not None:
            return self.set_scale(obj, dig(obj, kind.scale.spec_replicas))
        return self._call("update", kind, obj, subresource, self._options, obj)

    def set_status(self, obj: Object, status: Json) -> Object:
        """Replace the status of the object's current version. An unchanged status is no write and no action."""
        kind = self._server.kinds.of(obj)
        current = self._server.current(kind, obj)
        if current.get("status") == status:
            return current
        submitted = read_object(kind, {**current, "status": status}, current, self._options)
        if submitted.get("status") is current.get("status"):
            return current
        body = DecodedStatus(submitted, current, self._server.store.version)
        return self._call("update", kind, submitted, "status", self._options, body)

    def set_scale(self, obj: Object, replicas: int) -> Object:
        """Update the `scale` subresource of the object's current version, and return the Scale."""
        kind = self._server.kinds.of(obj)
        _check_subresource(kind, "scale")
        scale = {"metadata": {"name": obj.name, "namespace": obj.namespace}, "spec": {"replicas": replicas}}
        return self._call("update", kind, obj, "scale", self._options, scale)

    def patch(self, obj: Object, patch: Json, subresource: str | None = None) -> Object:
        """Merge-patch the object's current version."""
        kind = self._server.kinds.of(obj)
        if subresource is not None:
            _check_subresource(kind, subresource)
        return self._call("patch", kind, obj, subresource, self._options, freeze(patch))

    def delete(self, obj: Object, *, grace_period: int | None = None, propagation: str | None = None) -> Object:
        """With no `propagation`, a Job or a ReplicationController orphans its pods."""
        kind = self._server.kinds.of(obj)
        return self._call("delete", kind, obj, None, DeleteOptions(grace_period, propagation, obj.uid or None), None)

    def bind(self, pod: Object, node: str, *, annotations: Json = EMPTY) -> Object:
        """Give a pod its node. The `annotations` are added to the pod in the same write."""
        if not isinstance(node, str) or not isinstance(pod, dict):
            given = f"{type(pod).__name__} and {type(node).__name__}"
            raise TypeError(
                f"bind takes a pod's object and a node's name, such as pod.object and node.name; got {given}"
            )
        kind = self._server.kinds.of(pod)
        return self._call("create", kind, pod, "binding", self._options, Binding(node, annotations))

    def evict(self, pod: Object, *, grace_period: int | None = None) -> Object:
        """Delete a pod if its disruption budget allows; otherwise a 429."""
        kind = self._server.kinds.of(pod)
        return self._call("create", kind, pod, "eviction", DeleteOptions(grace_period, uid=pod.uid or None), None)

    def event(self, about: Object, type_: str, reason: str, message: str, *, field_path: str = "") -> None:
        """Report a `Normal` or `Warning` Event. That is no action, and can't fail."""
        self._server.events.record(self.actor, about, type_, reason, message, field_path)

    def event_series(self, about: Object, type_: str, reason: str, message: str, *, action: str) -> None:
        """As `event`, in the form of `events.k8s.io`: with an `eventTime`, and a `series` if it is repeated."""
        self._server.events.record(self.actor, about, type_, reason, message, "", action)

    def generate_name(self, kind: str, prefix: str, namespace: str = "") -> str:
        """A name that no object of the kind has, drawn as for `generateName`."""
        return self._server.free_name(self._server.kinds.named(kind), namespace, prefix)

    @contextmanager
    def dry_run(self) -> Iterator[None]:
        """Reactors run, but nothing is stored, recorded or counted, and no uid or name is used up."""
        server = self._server
        generators = server.generator.save()
        try:
            with server.runtime.loop.held(), server.runtime.reactors.dry_run(), server.store.transaction(commit=False):
                yield
        finally:
            server.generator.resume(generators)

    def _call(self, verb: str, kind: Kind, obj: Object, subresource: str | None, options: Any, body: Any) -> Object:
        metadata = obj["metadata"]
        key = (metadata.get("namespace", ""), metadata.get("name", ""))
        call = Call(verb, kind, key, subresource, self.user, options, body, self.actor, obj)
        written: Object = handle(self._server, call, _named_stand_in).value
        return written


def _check_subresource(kind: Kind, subresource: str) -> None:
    """Any kind's `status` can be written alone, even where a client would have to write the whole object."""
    if subresource == "status":
        return
    writable = [name for name in kind.subresources if name not in _WITH_OWN_VERB]
    if subresource not in writable:
        hint = suggestion(str(subresource), writable)
        raise ValueError(f'a {kind.kind} has no subresource "{subresource}" to update or patch{hint}')


def _named_stand_in(value: object) -> Object | None:
    """A component goes on to use what it gets, where a client is only sent it."""
    obj = stand_in_object(value)
    return obj if dig(obj, ("metadata", "name")) else None
