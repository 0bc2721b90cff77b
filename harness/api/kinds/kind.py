"""`Kind`: one row of the table of kinds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from harness.model.frozen import Json, replace
from harness.model.objects import Object, as_object, with_metadata


class Cause(NamedTuple):
    """One reason why an object is invalid, as a 422 lists it."""

    field: str
    reason: str
    message: str


@dataclass(frozen=True, eq=False)
class Kind:
    api_version: str
    kind: str
    plural: str
    short_names: tuple[str, ...] = ()
    namespaced: bool = True
    subresources: tuple[str, ...] = ()
    selectable_fields: Mapping[str, str] = field(default_factory=dict)
    """What a field selector may name besides name and namespace, each with the path of its value."""
    has_generation: bool = False
    initial_status: Json | None = None
    """What a create resets the status to. `None` keeps what was submitted."""

    @cached_property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @cached_property
    def resource(self) -> str:
        """`pods` or `deployments.apps`: its name in the store, and in errors."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def decode(self, raw: Json, old: Object | None) -> tuple[Object, list[str]]:
        """The object with its types checked and its defaults set, and the paths of the unknown fields it lost."""
        return as_object(raw), []

    def prepare(self, new: Object, old: Object | None, subresource: str | None) -> Object:
        """Set or restore what the writer may not choose, such as the status and the generation."""
        if old is None:
            new = new if self.initial_status is None else replace(new, status=self.initial_status)
            return with_metadata(new, generation=1) if self.has_generation else new
        if subresource == "status":
            return replace(new, spec=old.get("spec"))
        if "status" in self.subresources:
            new = replace(new, status=old.get("status"))
        if self.has_generation and new.get("spec") != old.get("spec"):
            return with_metadata(new, generation=old["metadata"].get("generation", 0) + 1)
        return new

    def validate(self, new: Object, old: Object | None, subresource: str | None) -> list[Cause]:
        return [] if new.name else [Cause("metadata.name", "FieldValueRequired", "Required value")]
