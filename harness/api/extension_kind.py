"""`ExtensionKind`: a custom kind that an extension brings along, with rules that hold whichever definition serves it.

A user may install the original project's definition, which checks less. So the rules are also an admission step.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from harness.api import errors
from harness.api.schema import Schema, custom_schema, decode_custom
from harness.api.validation.causes import Cause, Causes, under
from harness.api.validation.custom import schema_faults
from harness.api.write import Write
from harness.model.frozen import EMPTY, Json, same
from harness.model.objects import Object


def fields(*required: str, **properties: Json) -> dict[str, Any]:
    """The OpenAPI schema of an object."""
    parts = {"properties": properties, "required": list(required)}
    return {"type": "object", **{key: part for key, part in parts.items() if part}}


TEXT = {"type": "string"}
TEXT_MAP = {"type": "object", "additionalProperties": TEXT}
INT32 = {"type": "integer", "format": "int32", "minimum": -(2**31), "maximum": 2**31 - 1}
_EXPRESSION = fields("key", "operator", key=TEXT, operator=TEXT, values={"type": "array", "items": TEXT})
LABEL_SELECTOR = fields(matchLabels=TEXT_MAP, matchExpressions={"type": "array", "items": _EXPRESSION})


@dataclass(frozen=True)
class ExtensionKind:
    """A custom kind that comes with an extension: its definition, and the rules that its schema can't state."""

    api_version: str
    kind: str
    plural: str
    spec: Json
    """The OpenAPI schema of its `spec`."""
    check: Callable[[Json], Causes]
    """What the schema can't say. It is given only a `spec` that the schema accepts, with its defaults."""
    has_status: bool = False

    @cached_property
    def resource(self) -> str:
        return f"{self.plural}.{self.api_version.partition('/')[0]}"

    def definition(self) -> Json:
        group, _, version_name = self.api_version.partition("/")
        version = {"name": version_name, "served": True, "storage": True, "schema": {"openAPIV3Schema": self._open_api}}
        if self.has_status:
            version["subresources"] = {"status": {}}
        names = {"kind": self.kind, "plural": self.plural}
        return {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": self.resource},
            "spec": {"group": group, "names": names, "scope": "Namespaced", "versions": [version]},
        }

    def read_spec(self, obj: Json) -> tuple[Json, list[Cause]]:
        """The `spec` with its defaults, and what is wrong with it. An object that was loaded may be anything."""
        decoded, _ = decode_custom(self._schema, {"spec": obj.get("spec")})
        causes = list(schema_faults(self._open_api, decoded))
        return decoded.get("spec", EMPTY), causes or under("spec", self.check(decoded["spec"]))

    @cached_property
    def _open_api(self) -> Json:
        return fields("spec", spec=self.spec, **({"status": fields()} if self.has_status else {}))

    @cached_property
    def _schema(self) -> Schema:
        return custom_schema(self._open_api)

    def admit(self, write: Write) -> Object | None:
        """The admission step that keeps invalid objects out."""
        if write.old is not None and same(write.old.get("spec"), write.new.get("spec")):
            return None  # One that was loaded must still be able to lose its finalizers.
        spec, causes = self.read_spec(write.new)
        if causes:
            raise errors.invalid(write.kind, write.new.name, causes)
        return Object(write.new, spec=spec)
