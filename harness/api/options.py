"""How a call is to be carried out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.api import errors
from harness.api.kinds import Cause
from harness.api.query import Query
from harness.core.errors import suggestion
from harness.model.objects import Object

PROPAGATION_POLICIES = ("Foreground", "Background", "Orphan")


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """What the options of every call that is admitted have in common."""

    dry_run: bool = False
    warnings: list[str] | None = None
    """Where warnings go, if anybody listens."""

    def warn(self, text: str) -> None:
        if self.warnings is not None and text not in self.warnings:
            self.warnings.append(text)


@dataclass(frozen=True, slots=True)
class WriteOptions(Options):
    """Those of a create, an update or a patch."""

    manager: str
    """Who comes to own the fields that the write sets."""
    patch_type: str = "merge"
    """`json`, `merge`, `strategic` or `apply`."""
    force: bool = False
    """An apply takes the fields that others own, where it would otherwise conflict."""
    field_validation: str = "Ignore"
    """What an unknown field leads to: `Ignore`, `Warn` or `Strict`."""
    duplicates: Sequence[str] = ()
    """The paths of keys that the request's body had twice."""


@dataclass(frozen=True, slots=True)
class DeleteOptions(Options):
    """Those of a delete or an eviction."""

    grace_period: int | None = None
    propagation: str | None = None
    uid: str | None = None
    """A precondition, as is `version`."""
    version: str | None = None

    def __post_init__(self) -> None:
        if self.propagation is not None and self.propagation not in PROPAGATION_POLICIES:
            choices = ", ".join(PROPAGATION_POLICIES)
            hint = suggestion(str(self.propagation), PROPAGATION_POLICIES)
            raise ValueError(f"propagation is one of {choices}, got {self.propagation!r}{hint}")
        if self.grace_period is not None and type(self.grace_period) is not int:
            raise TypeError(f"grace_period is a whole number of seconds, got {self.grace_period!r}")


class CollectionOptions(NamedTuple):
    """Those of a delete of many objects: which ones, and how each is deleted."""

    query: Query
    each: DeleteOptions


@dataclass(frozen=True, slots=True)
class ContainerOptions(Options):
    """Those of a request for `log` or `exec`."""

    container: str
    """Empty if the request names none."""
    previous: bool = False
    command: list[str] | None = None
    stdin: str | None = None
    stream_fault: str = ""
    """Why the request's streams can't be opened. That is reported only if the pod is in order."""


@dataclass(slots=True)
class LoadOptions:
    """Those of a load."""

    replaces: Object | None
    """The stored object of the same name."""


def refuse_options(noun: str, causes: Sequence[Cause]) -> None:
    """`noun` is what the error calls them, such as `ListOptions`."""
    if causes:
        raise errors.invalid_value(noun, "meta.k8s.io", "", causes)


SERVER_ITSELF = WriteOptions("kube-apiserver")
