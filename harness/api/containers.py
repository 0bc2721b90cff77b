"""What the API server asks of a pod's node, for the subresources `log` and `exec`."""

from collections.abc import Sequence
from typing import Any, Protocol

from harness.model.objects import Object


class Containers(Protocol):
    """The kubelets' side of `log` and `exec`. Each may raise `ApiError` or `Unsupported`."""

    def dial(self, pod: Object, /) -> None:
        """Raise `ApiError` if the pod's node can't be reached."""

    def log(self, pod: Object, container: str, previous: bool, /) -> Any:
        """The log of a container, or of its previous run."""

    def exec(self, pod: Object, container: str, command: Sequence[str], stdin: str | None, /) -> tuple[str, str, int]:
        """Run a command, and return its output, its error output and its exit code."""
