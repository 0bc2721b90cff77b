"""`Server`: the path of every write, from decoding to the store. It knows nothing of actors or reactors."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.api import errors
from harness.api.events import Recorder
from harness.api.identity import Identities
from harness.api.indexers import by_namespace
from harness.api.kinds import Kind, Kinds
from harness.api.store import Store
from harness.core.errors import ApiError, suggestion
from harness.core.runtime import Runtime
from harness.model.frozen import Json, dig
from harness.model.objects import Key, Object, is_terminating, key_of, with_metadata
from harness.model.selectors import Selector, parse_field_selector

_SERVER_OWNED = ("uid", "creationTimestamp", "generation", "deletionTimestamp", "deletionGracePeriodSeconds")


@dataclass(frozen=True, slots=True)
class Write:
    """What an admission step is asked about."""

    kind: Kind
    new: Object
    old: Object | None
    subresource: str | None = None


AdmissionStep = Callable[[Write], Object | None]
"""Raises `ApiError` to refuse. A mutating step may return a changed object."""


class Server:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.kinds = Kinds()
        self.store = Store(runtime.loop)
        self.identities = Identities(runtime)
        self.events = Recorder(runtime, self.store, self.identities)
        self.mutating_admission: dict[str, list[AdmissionStep]] = {}
        """Steps by resource, such as `pods`. They run after defaulting."""
        self.validating_admission: dict[str, list[AdmissionStep]] = {}
        """Steps by resource that run last."""

    def find(self, kind: Kind, key: Key) -> Object | None:
        return self.store.table(kind.resource).objects.get(key if kind.namespaced else ("", key[1]))

    def get(self, kind: Kind, key: Key) -> Object:
        obj = self.find(kind, key)
        if obj is None:
            raise errors.not_found(kind, key[1])
        return obj

    def select(self, kind: Kind, namespace: str | None, labels: Selector, fields: str = "") -> list[Object]:
        """In the order of namespace and name."""
        table = self.store.table(kind.resource)
        objects = table.index(by_namespace)[namespace] if namespace and kind.namespaced else table.objects.values()
        matches_fields = field_filter(kind, fields)
        return sorted((obj for obj in objects if labels.matches(obj.labels) and matches_fields(obj)), key=key_of)

    def create(self, kind: Kind, raw: Json) -> Object:
        obj, _ = kind.decode(raw, None)
        if kind.namespaced:
            self.get(self.kinds.named("Namespace"), ("", obj.namespace))
        owned = dict.fromkeys(_SERVER_OWNED) | {
            "uid": self.identities.uid(),
            "creationTimestamp": self.runtime.clock.timestamp,
        }
        obj = self._admit(kind, with_metadata(obj, **owned), None, None)
        if self.find(kind, key_of(obj)) is not None:
            raise errors.already_exists(kind, obj.name)
        return self.store.put(kind.resource, obj)

    def update(self, kind: Kind, raw: Json, subresource: str | None = None) -> Object:
        old = self.get(kind, key_of(raw))
        version = old["metadata"]["resourceVersion"]
        if raw["metadata"].get("resourceVersion", version) != version:
            why = "the object has been modified; please apply your changes to the latest version and try again"
            raise errors.conflict(kind, old.name, why)
        obj, _ = kind.decode(raw, old)
        if obj["metadata"] is not old["metadata"]:
            obj = with_metadata(
                obj, resourceVersion=version, **{key: old["metadata"].get(key) for key in _SERVER_OWNED}
            )
        obj = self._admit(kind, obj, old, subresource)
        if obj == old:
            return old
        if is_released(obj):
            self.store.remove(kind.resource, key_of(obj))
            return obj
        return self.store.put(kind.resource, obj)

    def _admit(self, kind: Kind, obj: Object, old: Object | None, subresource: str | None) -> Object:
        for step in self.mutating_admission.get(kind.resource, ()):
            obj = step(Write(kind, obj, old, subresource)) or obj
        obj = kind.prepare(obj, old, subresource)
        if causes := kind.validate(obj, old, subresource):
            raise errors.invalid(kind, obj.name, causes)
        for step in self.validating_admission.get(kind.resource, ()):
            step(Write(kind, obj, old, subresource))
        return obj


def is_released(obj: Object) -> bool:
    """Whether a deleted object has nothing left to wait for."""
    metadata = obj["metadata"]
    return is_terminating(obj) and not metadata.get("finalizers") and not metadata.get("deletionGracePeriodSeconds")


def field_filter(kind: Kind, selector: str) -> Callable[[Object], bool]:
    paths = {"metadata.name": "metadata.name", "metadata.namespace": "metadata.namespace", **kind.selectable_fields}
    requirements = parse_field_selector(selector)
    for requirement in requirements:
        if requirement.key not in paths:
            raise ApiError(400, f"field label not supported: {requirement.key}{suggestion(requirement.key, paths)}")
    tests = [(requirement, paths[requirement.key].split(".")) for requirement in requirements]
    return lambda obj: all(requirement.accepts(_field_text(dig(obj, path))) for requirement, path in tests)


def _field_text(value: object) -> str:
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
