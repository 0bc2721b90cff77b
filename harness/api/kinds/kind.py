"""`Kind`: one row of the table of kinds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, cast

from harness.api.schema import Schema, UnknownField, custom_schema, decode, decode_custom, schema_of
from harness.api.validation import Cause, Rules
from harness.core.loading import load
from harness.model.frozen import EMPTY, Json, same
from harness.model.objects import Object, with_metadata

Path = tuple[str, ...]
Hook = Callable[[Object, Object | None], Object]
"""Gets the new object and the stored one, if any, and returns the new one as it is to be stored."""


class ScalePaths(NamedTuple):
    """Where a kind keeps what its `scale` subresource shows."""

    spec_replicas: Path = ("spec", "replicas")
    status_replicas: Path = ("status", "replicas")
    selector: Path | None = None
    """Of a selector as text, which only custom resources have."""


def _as_it_is(new: Object, old: Object | None) -> Object:
    return new


def _no_warnings(new: Object, old: Object | None) -> Iterable[str]:
    return ()


@dataclass(frozen=True, eq=False, repr=False)
class Kind:
    """One version of one kind: its names, its subresources, and the rules for writing it."""

    api_version: str
    kind: str
    plural: str
    rules: Rules | str = field(default_factory=Rules)
    """Or where they are in `api.validation`, as `module:name`, so that only those of the kinds in use are imported."""
    short_names: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    namespaced: bool = True
    subresources: tuple[str, ...] = ()
    scale: ScalePaths | None = None
    selectable_fields: Mapping[str, str] = field(default_factory=dict)
    """What a field selector may name besides name and namespace, each with the path of its value."""
    stored_as: Kind | None = None
    """The version in which objects are stored, if it is another."""
    converter: Callable[[Object, str], Json] | None = None
    """For a custom resource with a conversion webhook: gives an object in another `apiVersion`."""

    has_generation: bool = False
    generation_follows: tuple[str, ...] = ()
    """Keys of the metadata whose change raises the generation, as that of anything but metadata and status does."""
    keeps_status_on_create: bool = False
    status_may_not_change: tuple[str, ...] | None = ()
    """Keys of the metadata that a write to `status` leaves alone. `None` is all of them."""
    on_write: Hook = _as_it_is
    on_status_write: Hook = _as_it_is
    on_subresource_write: Mapping[str, Callable[[Object, Object], Object]] = field(default_factory=dict)
    """For a subresource of the kind's own, what takes the place of all the above."""
    warns: Callable[[Object, Object | None], Iterable[str]] = _no_warnings
    deprecation: str = ""
    """The warning that comes with every request for this version."""

    creates_on_update: bool = False
    needs_version: bool = False
    """An update must name a `resourceVersion`."""
    returns_deleted: bool = False
    """A delete is answered with the object, and not with a `Status`."""
    orphans_by_default: bool = False

    open_api: Json | None = None
    """The schema of a custom resource, as its definition gives it."""
    names: Json = field(default_factory=lambda: EMPTY)
    """The `spec.names` of a custom resource's definition."""

    def __repr__(self) -> str:
        return f"<Kind {self.api_version} {self.kind}>"

    @cached_property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @cached_property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @cached_property
    def singular(self) -> str:
        return str(self.names.get("singular") or self.kind.lower())

    @cached_property
    def list_kind(self) -> str:
        return str(self.names.get("listKind") or f"{self.kind}List")

    @cached_property
    def resource(self) -> str:
        """`pods` or `deployments.apps`: its name in the store, and in errors."""
        return f"{self.plural}.{self.group}" if self.group else self.plural

    @cached_property
    def is_custom(self) -> bool:
        return self.open_api is not None

    @cached_property
    def schema(self) -> Schema:
        schema = schema_of(self.api_version, self.kind) if self.open_api is None else custom_schema(self.open_api)
        assert schema is not None, f"{self} is missing from the table of types"
        return schema

    @cached_property
    def _rules(self) -> Rules:
        if isinstance(self.rules, Rules):
            return self.rules
        return cast("Rules", load(f"harness.api.validation.{self.rules}"))

    @cached_property
    def _empty_status(self) -> Any:
        """A custom resource has none, unless its schema gives a default."""
        return self.decode({}, None)[0].get("status")

    def decode(self, raw: Json, old: Object | None) -> tuple[Object, list[UnknownField]]:
        """The object with its types checked and its defaults set, and the paths of the unknown fields it lost."""
        return (decode_custom if self.is_custom else decode)(self.schema, raw, old)

    def prepare(self, new: Object, old: Object | None, subresource: str | None) -> Object:
        """Set or restore what the writer may not choose, such as the status and the generation."""
        has_status = "status" in self.subresources
        if old is None:
            if has_status and not self.keeps_status_on_create:
                new = _with_status(new, self._empty_status)
            new = self.on_write(new, None)
            return (
                with_metadata(new, generation=1)
                if self.has_generation and new["metadata"].get("generation") != 1
                else new
            )
        if subresource == "status":
            return self.on_status_write(self._only_status(new, old), old)
        if subresource is not None and subresource in self.on_subresource_write:
            return self.on_subresource_write[subresource](new, old)
        if has_status:
            new = _with_status(new, old.get("status"))
        if subresource != "finalize":
            new = self.on_write(new, old)
        if self.has_generation and self._is_next_generation(new, old):
            return with_metadata(new, generation=old["metadata"].get("generation", 0) + 1)
        return new

    def validate(self, new: Object, old: Object | None, subresource: str | None) -> list[Cause]:
        return self._rules(new, old, subresource or "")

    def warnings(self, new: Object, old: Object | None) -> list[str]:
        """What the real server would tell the writer of a valid object."""
        return list(self.warns(new, old))

    def _only_status(self, new: Object, old: Object) -> Object:
        metadata, stored = new["metadata"], old["metadata"]
        if metadata is not stored and self.status_may_not_change != ():
            fixed = self.status_may_not_change or [key for key in (*metadata, *stored) if key != "managedFields"]
            if any(metadata.get(key) is not stored.get(key) for key in fixed):
                metadata = with_metadata(new, **{key: stored.get(key) for key in fixed})["metadata"]
        if "status" not in new:
            return _with_status(Object(old, metadata=metadata), None)
        return Object(old, metadata=metadata, status=new["status"])

    def _is_next_generation(self, new: Object, old: Object) -> bool:
        ignored = ("apiVersion", "metadata", "status") if "status" in self.subresources else ("apiVersion", "metadata")
        return not all(same(new.get(key), old.get(key)) for key in (*new, *old) if key not in ignored) or any(
            new["metadata"].get(key) != old["metadata"].get(key) for key in self.generation_follows
        )


def _with_status(obj: Object, status: Any) -> Object:
    if status is None:
        return Object({key: value for key, value in obj.items() if key != "status"}) if "status" in obj else obj
    return obj if obj.get("status") is status else Object(obj, status=status)
