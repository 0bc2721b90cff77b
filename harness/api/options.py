"""How a write is to be carried out."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class WriteOptions:
    manager: str
    """Who comes to own the fields that the write sets."""
    dry_run: bool = False
    force: bool = False
    """An apply takes the fields that others own, where it would otherwise conflict."""
    field_validation: str = "Ignore"
    """What an unknown field leads to: `Ignore`, `Warn` or `Strict`."""
    duplicates: Sequence[str] = ()
    """The paths of keys that the request's body had twice."""
    warnings: list[str] | None = None
    """Where warnings go, if anybody listens."""

    def warn(self, text: str) -> None:
        if self.warnings is not None and text not in self.warnings:
            self.warnings.append(text)


@dataclass(frozen=True, slots=True)
class DeleteOptions:
    grace_period: int | None = None
    propagation: str | None = None
    uid: str | None = None
    """A precondition, as is `version`."""
    version: str | None = None
    dry_run: bool = False


SERVER_ITSELF = WriteOptions("kube-apiserver")
