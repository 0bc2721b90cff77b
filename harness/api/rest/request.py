"""A request, its response, and the options in a request's query."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harness.api.kinds import Cause, Kind
from harness.api.options import PROPAGATION_POLICIES, DeleteOptions, WriteOptions, refuse_options
from harness.api.query import Query, parse_flag, parse_number
from harness.api.schema import decode, named_schema
from harness.api.users import User
from harness.api.validation.causes import forbidden, invalid, missing, too_long, unsupported
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, Json
from harness.model.objects import Key, Object

LONGEST_MANAGER = 128
_FIELD_VALIDATIONS = ("", "Ignore", "Strict", "Warn")


class ResourceResponse(NamedTuple):
    """An answer that is yet to be encoded."""

    code: int
    body: Json
    objects: Sequence[Object] | None = None
    """The items of a list, whose body has none. On the wire, those of a built-in kind lose `apiVersion` and `kind`."""


@dataclass(slots=True)
class ResourceRequest:
    """A client's request about a kind, with its path already understood."""

    kind: Kind
    namespace: str = ""
    name: str = ""
    subresource: str | None = None
    query: Query = field(default_factory=dict)
    user_agent: str = ""
    duplicates: Sequence[str] = ()
    """The paths of keys that the body had twice."""
    user: User | None = None
    """`None` for the user of the `Api` that serves it."""
    warnings: list[str] = field(default_factory=list)
    """Filled while the request is served, even if it fails."""

    def __post_init__(self) -> None:
        if self.kind.deprecation and self.kind.deprecation not in self.warnings:
            self.warnings.append(self.kind.deprecation)

    @property
    def key(self) -> Key:
        return self.namespace if self.kind.namespaced else "", self.name

    def write_options(self, noun: str, patch_type: str = "merge") -> WriteOptions:
        """`noun` is what an error calls them, such as `CreateOptions`."""
        is_apply = patch_type == "apply"
        manager, validation = self.query.get("fieldManager", ""), self.query.get("fieldValidation", "")
        causes = [*_manager_causes(manager, is_apply), *_dry_run_causes(self._dry_run)]
        if noun == "PatchOptions" and not is_apply and "force" in self.query:
            causes.append(forbidden("force", "may not be specified for non-apply patch"))
        if validation not in _FIELD_VALIDATIONS:
            causes.append(unsupported("fieldValidation", validation, _FIELD_VALIDATIONS))
        refuse_options(noun, causes)
        agent = "".join(filter(str.isprintable, self.user_agent.partition("/")[0]))[:LONGEST_MANAGER]
        return WriteOptions(
            manager or agent or "unknown",
            patch_type,
            dry_run=bool(self._dry_run),
            force=bool(parse_flag(self.query.get("force"))),
            field_validation=validation or "Warn",
            duplicates=self.duplicates,
            warnings=self.warnings,
        )

    def delete_options(self, body: Any) -> Json:
        """In wire format. A body, if there is one, takes the place of the query."""
        if body is None:
            body = {
                "gracePeriodSeconds": parse_number(self.query.get("gracePeriodSeconds")),
                "propagationPolicy": self.query.get("propagationPolicy"),
                "orphanDependents": parse_flag(self.query.get("orphanDependents")),
                "dryRun": self._dry_run,
            }
        if not isinstance(body, dict) or body.get("kind", "DeleteOptions") not in ("DeleteOptions", "", None):
            raise ApiError(400, "decoded object cannot be converted to DeleteOptions")
        return decode(named_schema("meta.v1.DeleteOptions"), {**body, "apiVersion": "v1", "kind": "DeleteOptions"})[0]

    @property
    def _dry_run(self) -> list[str]:
        return [self.query["dryRun"]] if "dryRun" in self.query else []


def read_delete_options(wire: Json, warnings: list[str]) -> DeleteOptions:
    policy, orphan = wire.get("propagationPolicy"), wire.get("orphanDependents")
    causes = _dry_run_causes(wire.get("dryRun", ()))
    if policy is not None and orphan is not None:
        why = "orphanDependents and deletionPropagation cannot be both set"
        causes.append(invalid("propagationPolicy", policy, why))
    if policy is not None and policy not in PROPAGATION_POLICIES:
        causes.append(unsupported("propagationPolicy", policy, (*PROPAGATION_POLICIES, "nil")))
    refuse_options("DeleteOptions", causes)
    if orphan is not None:
        policy = "Orphan" if orphan else "Background"
    preconditions = wire.get("preconditions", EMPTY)
    return DeleteOptions(
        grace_period=wire.get("gracePeriodSeconds"),
        propagation=policy,
        warnings=warnings,
        uid=preconditions.get("uid"),
        version=preconditions.get("resourceVersion"),
        dry_run="dryRun" in wire,
    )


def _dry_run_causes(values: Sequence[str]) -> list[Cause]:
    return [unsupported("dryRun", values, ["All"])] if any(value != "All" for value in values) else []


def _manager_causes(manager: str, is_apply: bool) -> list[Cause]:
    if is_apply and not manager:
        return [missing("fieldManager", "is required for apply patch")]
    if len(manager.encode(errors="replace")) > LONGEST_MANAGER:
        return [too_long("fieldManager", LONGEST_MANAGER)]
    return [] if manager.isprintable() else [invalid("fieldManager", manager, "invalid character")]
