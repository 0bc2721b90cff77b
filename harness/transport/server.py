"""`Server`: what `cluster.serve()` returns."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Self

from harness.transport.access import Access


class Server:
    """A cluster's API over HTTPS, on loopback. It stops with its cluster, or earlier as a context manager."""

    def __init__(self, access: Access, stop: Callable[[], object]) -> None:
        self._access = access
        self._stop: Callable[[], object] | None = stop

    @property
    def url(self) -> str:
        return self._access.url

    @property
    def port(self) -> int:
        return self._access.port

    @property
    def token(self) -> str:
        return self._access.token

    @property
    def kubeconfig(self) -> Path:
        return self._access.kubeconfig

    @property
    def certificate_authority(self) -> Path:
        """A PEM file with the certificate that clients must trust."""
        return self._access.certificate_file

    def close(self) -> None:
        """The files stay until the process ends, since a client that was configured from them may read them again."""
        stop, self._stop = self._stop, None
        if stop is not None:
            stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Server {self.url}>"
