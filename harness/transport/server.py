"""`Server`: what `cluster.serve()` returns."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Self

from harness.transport.access import Access
from harness.transport.rest.messages import Request, Response


class Server:
    """A cluster's API over HTTPS, on loopback. It stops with its cluster, or earlier as a context manager."""

    def __init__(self, handle: Callable[[Request], Response], port: int, on_close: Callable[[], object]) -> None:
        from harness.transport.https.adapter import Adapter
        from harness.transport.https.listener import HOST, Listener, credentials

        token = secrets.token_urlsafe(24)
        self._listener: Listener | None = Listener(Adapter(handle, token), port)
        self._access = Access.write(HOST, self._listener.port, token, credentials()[0])
        self._on_close = on_close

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
        listener, self._listener = self._listener, None
        if listener is not None:
            listener.stop()
            self._on_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Server {self.url}>"
