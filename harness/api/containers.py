"""What the API server asks of a pod's node, for the subresources `log` and `exec` and for the metrics API."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from harness.model.objects import Object
from harness.model.resources import Amounts

Usage = Callable[[Object], Mapping[str, Amounts] | None]
"""Gives the cpu and memory that each of a pod's containers uses now, or `None` for a pod that has no metrics."""


class Containers(Protocol):
    """The kubelets' side of `log` and `exec`. Each may raise `ApiError` or `Unsupported`."""

    def dial(self, pod: Object, /) -> None:
        """Raise `ApiError` if the pod's node can't be reached."""

    def log(self, pod: Object, container: str, previous: bool, /) -> Any:
        """The log of a container, or of its previous run."""

    def exec(self, pod: Object, container: str, command: Sequence[str], stdin: str | None, /) -> tuple[str, str, int]:
        """Run a command, and return its output, its error output and its exit code."""
