"""What a get, an update or a patch is aimed at: an object, or the Scale that stands for its replicas."""

from typing import Any

from harness.api import errors
from harness.api.bodies import at_key, read_built_in, read_object, typed_body
from harness.api.kinds import Kind
from harness.api.options import WriteOptions
from harness.api.ownership import (
    ManagedFields,
    Manager,
    as_managed_fields,
    from_scale_owners,
    to_scale_owners,
    track_update,
)
from harness.api.schema import named_schema
from harness.api.server import Server, updater
from harness.api.validation.causes import invalid
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, Json, dig, merge, replace
from harness.model.objects import Key, Object, as_object, with_metadata
from harness.model.selectors import Requirement

_UNSET = -(2**31)
"""What a patch finds as the replicas of a custom resource that has none, so that it shows if it sets none either."""


class Target:
    """An object, or a subresource that has the object's own form."""

    def __init__(self, server: Server, kind: Kind, key: Key, subresource: str | None, options: WriteOptions) -> None:
        self.server, self.kind, self.key, self.subresource, self.options = server, kind, key, subresource, options
        self.api_version, self.kind_name, self.schema = kind.api_version, kind.kind, kind.schema
        self.unowned = updater(kind, subresource, options.manager)[1]
        self.stored = server.find(kind, key)

    def view(self) -> Object:
        """What a get gives."""
        if self.stored is None:
            raise errors.not_found(self.kind, self.key[1])
        return self.stored

    def current(self) -> Object:
        """What a patch is applied to."""
        return self.view()

    def read(self, body: Any) -> Object:
        obj = read_object(self.kind, typed_body(self.kind, body), self.stored, self.options)
        # Decoding drops an empty list, but this one asks to forget all owners, as one empty entry does.
        return with_metadata(obj, managedFields=[EMPTY]) if dig(body, ("metadata", "managedFields")) == [] else obj

    def write(self, obj: Object, owners: ManagedFields | None = None) -> Object:
        obj = at_key(obj, self.key)
        return self.server.update(self.kind, obj, self.view(), self.subresource, self.options, owners)

    def create(self, obj: Object, owners: ManagedFields | None = None) -> Object:
        """For an update or an apply of what does not exist yet."""
        obj = at_key(obj, self.key)
        obj = obj if self.options.dry_run else with_metadata(obj, resourceVersion=None)
        return self.server.create(self.kind, obj, self.options, owners)


class ScaleTarget(Target):
    def __init__(self, server: Server, kind: Kind, key: Key, subresource: str | None, options: WriteOptions) -> None:
        super().__init__(server, kind, key, subresource, options)
        assert kind.scale is not None
        self.api_version, self.kind_name, self.schema = "autoscaling/v1", "Scale", named_schema("autoscaling.v1.Scale")
        self.unowned = frozenset()
        self._spec_path, self._status_path, self._selector_path = kind.scale
        self._subject = f'the spec replicas field ".{".".join(self._spec_path)}"'

    def view(self) -> Object:
        parent = super().view()
        if dig(parent, self._spec_path) is None:
            why = f"{self._subject} does not exist"
            raise ApiError(500, f"Internal error occurred: {why}", details={"causes": [{"message": why}]})
        return self._scale_of(parent)

    def current(self) -> Object:
        parent = super().view()
        owners = to_scale_owners(as_managed_fields(parent["metadata"].get("managedFields")), self._spec_path)
        scale = self._scale_of(parent)
        if dig(parent, self._spec_path) is None:
            scale = replace(scale, spec={"replicas": _UNSET})
        return with_metadata(scale, managedFields=owners or None)

    def read(self, body: Any) -> Object:
        return read_built_in(self.api_version, self.kind_name, body, self.options)

    def write(self, obj: Object, owners: ManagedFields | None = None) -> Object:
        scale, parent = at_key(obj, self.key), super().view()
        replicas = scale["spec"].get("replicas", 0)
        if replicas == _UNSET and self.kind.is_custom:
            raise ApiError(400, f"{self._subject} cannot be empty")
        if replicas < 0 and not self.kind.is_custom:
            cause = invalid("spec.replicas", replicas, "must be greater than or equal to 0")
            raise errors.invalid_value("Scale", "autoscaling", scale.name, [cause])
        if owners is None:
            manager = Manager(self.options.manager, "Update", self.api_version, "scale")
            owners = track_update(self.current(), scale, self.schema, manager, self.server.runtime.clock.timestamp)
        before = as_managed_fields(parent["metadata"].get("managedFields"))
        owners = from_scale_owners(owners, before, self._spec_path, self.kind.api_version)
        version = scale["metadata"].get("resourceVersion") or parent["metadata"]["resourceVersion"]
        patch: Any = replicas
        for key in reversed(self._spec_path):
            patch = {key: patch}
        scaled = self.kind.decode(with_metadata(merge(parent, patch), resourceVersion=version), parent)[0]
        return self._scale_of(self.server.update(self.kind, scaled, parent, None, self.options, owners))

    def _scale_of(self, parent: Object) -> Object:
        keys = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp")
        replicas, selector = dig(parent, self._spec_path), self._selector(parent)
        return as_object(
            {
                "kind": self.kind_name,
                "apiVersion": self.api_version,
                "metadata": {key: parent["metadata"][key] for key in keys if key in parent["metadata"]},
                "spec": {"replicas": replicas} if replicas else EMPTY,
                "status": {"replicas": dig(parent, self._status_path) or 0}
                | ({"selector": selector} if selector else {}),
            }
        )

    def _selector(self, parent: Json) -> Any:
        if self.kind.is_custom:
            return dig(parent, self._selector_path) if self._selector_path else None
        selector = parent["spec"].get("selector", EMPTY)
        return _as_query({"matchLabels": selector} if self.kind.resource == "replicationcontrollers" else selector)


def _as_query(selector: Json) -> str:
    """Term for term as it is written, where a `Selector` would simplify."""
    terms = [(key, f"{key}={value}") for key, value in selector.get("matchLabels", EMPTY).items()]
    terms += [
        (term.key, f"{term.key} in ({','.join(term.values)})" if term.operator == "In" else str(term))
        for term in map(Requirement.of, selector.get("matchExpressions", ()))
    ]
    return ",".join(text for _, text in sorted(terms, key=lambda term: term[0]))


def target_of(server: Server, kind: Kind, key: Key, subresource: str | None, options: WriteOptions) -> Target:
    return (ScaleTarget if subresource == "scale" else Target)(server, kind, key, subresource, options)
