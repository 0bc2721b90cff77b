"""`Write`: a change on its way to the store, as admission steps see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness.api.kinds import Kind
from harness.model.objects import Object

if TYPE_CHECKING:
    from harness.api.server import Server


@dataclass(slots=True)
class Write:
    server: "Server"
    kind: Kind
    new: Object
    old: Object | None
    subresource: str | None
    dry_run: bool
    """Nothing will be stored, so a step must leave no trace either."""
    warn: Callable[[str], object]
    """Adds a `Warning` header to the response."""


AdmissionStep = Callable[[Write], Object | None]
"""Raises `ApiError` to refuse. A mutating step may return a changed object."""
