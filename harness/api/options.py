"""How a write is to be carried out."""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.core.errors import suggestion

PROPAGATION_POLICIES = ("Foreground", "Background", "Orphan")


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

    def __post_init__(self) -> None:
        if self.propagation is not None and self.propagation not in PROPAGATION_POLICIES:
            choices = ", ".join(PROPAGATION_POLICIES)
            hint = suggestion(str(self.propagation), PROPAGATION_POLICIES)
            raise ValueError(f"propagation is one of {choices}, got {self.propagation!r}{hint}")
        if self.grace_period is not None and type(self.grace_period) is not int:
            raise TypeError(f"grace_period is a whole number of seconds, got {self.grace_period!r}")


SERVER_ITSELF = WriteOptions("kube-apiserver")
