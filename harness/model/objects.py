"""`Object`: one version of a Kubernetes object, in wire format."""

from __future__ import annotations

import json
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

from harness.core.errors import Unsupported
from harness.model.frozen import EMPTY, FrozenDict, Json, freeze, replace

Key = tuple[str, str]
"""An object's namespace (empty if its kind has none) and name."""


def _not_an_attribute(key: str) -> property:
    def refuse(obj: object) -> NoReturn:
        raise AttributeError(
            f'an object is a dict: write obj["{key}"], or obj.to_model().{key} for the client\'s model'
        )

    return property(refuse)


class Object(FrozenDict):
    """A read-only Kubernetes object: a dict (`pod["spec"]["nodeName"]`) with a few shortcuts."""

    __slots__ = ()

    if not TYPE_CHECKING:  # Those who are used to the client's models reach for these.
        metadata, spec, status = map(_not_an_attribute, ("metadata", "spec", "status"))

    @property
    def kind(self) -> str:
        return self["kind"]  # type: ignore[no-any-return]

    @property
    def name(self) -> str:
        return self["metadata"].get("name", "")  # type: ignore[no-any-return]

    @property
    def namespace(self) -> str:
        """Empty for a kind that has no namespace."""
        return self["metadata"].get("namespace", "")  # type: ignore[no-any-return]

    @property
    def uid(self) -> str:
        return self["metadata"].get("uid", "")  # type: ignore[no-any-return]

    @property
    def labels(self) -> FrozenDict:
        return self["metadata"].get("labels") or EMPTY

    @property
    def annotations(self) -> FrozenDict:
        return self["metadata"].get("annotations") or EMPTY

    def to_model(self) -> Any:
        """The object as a model of the official client, such as a `V1Pod`."""
        from kubernetes import client

        group, _, version = self["apiVersion"].rpartition("/")
        plain = f"{version.capitalize()}{self.kind}"
        names = (f"{group.partition('.')[0].capitalize() or 'Core'}{plain}", plain)
        is_built_in = "." not in group or group.endswith(".k8s.io")
        model = next((name for name in names if is_built_in and hasattr(client, name)), None)
        if model is None:
            raise Unsupported(f"the official client has no model for {self['apiVersion']} {self.kind}; use .to_dict()")
        if hasattr(getattr(client, model), "from_json"):
            return getattr(client, model).from_json(json.dumps(self))
        with client.ApiClient(client.Configuration()) as api_client:
            return api_client.deserialize(SimpleNamespace(data=json.dumps(self)), model)


def as_object(value: Json) -> Object:
    """Freeze a manifest, sharing what is frozen already."""
    if type(value) is Object:
        return value
    return Object({key: item if type(item) is str else freeze(item) for key, item in value.items()})


def with_metadata(obj: Object, **changes: Any) -> Object:
    """`obj` with some keys of its metadata replaced. `None` removes a key."""
    return Object(obj, metadata=replace(obj["metadata"], **changes))


def key_of(obj: Json) -> Key:
    metadata = obj["metadata"]
    return metadata.get("namespace", ""), metadata["name"]


def full_name(obj: Json) -> str:
    """`namespace/name`, or the name alone for a kind that has no namespace."""
    namespace, name = key_of(obj)
    return f"{namespace}/{name}" if namespace else name


def is_terminating(obj: Json) -> bool:
    return obj["metadata"].get("deletionTimestamp") is not None


def controller_of(obj: Json) -> Json | None:
    """The owner reference that is marked as the object's controller."""
    for reference in obj["metadata"].get("ownerReferences") or ():
        if reference.get("controller"):
            return reference  # type: ignore[no-any-return]
    return None


def controller_reference(owner: Object) -> FrozenDict:
    """The owner reference that a controller puts on what it creates for `owner`."""
    return FrozenDict(
        apiVersion=owner["apiVersion"],
        kind=owner.kind,
        name=owner.name,
        uid=owner.uid,
        controller=True,
        blockOwnerDeletion=True,
    )
