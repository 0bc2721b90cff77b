"""What an update or a patch is aimed at: an object, or the Scale that stands for its replicas."""

from __future__ import annotations

from typing import Any

from harness.api import errors
from harness.api.bodies import at_key, read_built_in, read_object, typed_body
from harness.api.call import Call
from harness.api.options import WriteOptions
from harness.api.ownership import (
    ManagedFields,
    Manager,
    as_managed_fields,
    from_scale_owners,
    to_scale_owners,
    track_update,
)
from harness.api.scale import paths_of, replicas_field, scale_of
from harness.api.schema import named_schema
from harness.api.server import ApiServer, updater
from harness.api.validation.causes import invalid
from harness.api.write import Write
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, dig, merge, replace
from harness.model.objects import Object, with_metadata

_UNSET = -(2**31)
"""What a patch finds as the replicas of a custom resource that has none, so that it shows if it sets none either."""


class Target:
    """An object, or a subresource that has the object's own form."""

    def __init__(self, server: ApiServer, call: Call[WriteOptions]) -> None:
        self.server = server
        self.call = call
        self.kind = call.kind
        self.key = call.key
        self.subresource = call.subresource
        self.options = call.options
        self.api_version = call.kind.api_version
        self.kind_name = call.kind.kind
        self.schema = call.kind.schema
        self.unowned = updater(call.kind, call.subresource, call.options.manager)[1]
        self.stored = server.find(call.kind, call.key)

    def existing(self) -> Object:
        """The stored object, or `NotFound`."""
        if self.stored is None:
            raise errors.not_found(self.kind, self.key[1])
        return self.stored

    def current(self) -> Object:
        """What a patch is applied to."""
        return self.existing()

    def read(self, body: Any) -> Object:
        obj = read_object(self.kind, typed_body(self.kind, body), self.stored, self.options)
        # Decoding drops an empty list, but this one asks to forget all owners, as one empty entry does.
        return with_metadata(obj, managedFields=[EMPTY]) if dig(body, ("metadata", "managedFields")) == [] else obj

    def update(self, obj: Object, owners: ManagedFields | None = None) -> Write:
        return self.server.new_write(self.call, at_key(obj, self.key), self.existing(), owners)

    def create(self, obj: Object, owners: ManagedFields | None = None) -> Write:
        """For an update or an apply of what does not exist yet."""
        obj = at_key(obj, self.key)
        obj = obj if self.options.dry_run else with_metadata(obj, resourceVersion=None)
        return self.server.new_write(self.call, obj, None, owners)


class ScaleTarget(Target):
    """The `scale` subresource. A write to it becomes an update of the object."""

    def __init__(self, server: ApiServer, call: Call[WriteOptions]) -> None:
        super().__init__(server, call)
        self.api_version = "autoscaling/v1"
        self.kind_name = "Scale"
        self.schema = named_schema("autoscaling.v1.Scale")
        self.unowned = frozenset()
        self._spec_path = paths_of(call.kind).spec_replicas

    def current(self) -> Object:
        parent = self.existing()
        owners = to_scale_owners(as_managed_fields(parent["metadata"].get("managedFields")), self._spec_path)
        scale = scale_of(self.kind, parent)
        if dig(parent, self._spec_path) is None:
            scale = replace(scale, spec={"replicas": _UNSET})
        return with_metadata(scale, managedFields=owners or None)

    def read(self, body: Any) -> Object:
        return read_built_in(self.api_version, self.kind_name, body, self.options)

    def update(self, obj: Object, owners: ManagedFields | None = None) -> Write:
        scale, parent = at_key(obj, self.key), self.existing()
        admitted = self.server.admit(self.call, "UPDATE", scale, scale_of(self.kind, parent))
        if admitted is not None and admitted is not scale:
            scale = self.read(admitted)
        replicas = scale["spec"].get("replicas", 0)
        if replicas == _UNSET and self.kind.is_custom:
            raise ApiError(400, f"{replicas_field(self.kind)} cannot be empty")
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
        return self.server.new_write(self.call, scaled, parent, owners)


def target_of(server: ApiServer, call: Call[WriteOptions]) -> Target:
    return ScaleTarget(server, call) if call.subresource == "scale" else Target(server, call)
