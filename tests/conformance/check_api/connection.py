"""Requests to a server on loopback, none of which can block for long."""

import base64
import contextlib
import http.client
import ipaddress
import json
import queue
import socket
import ssl
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from tests.conformance.check_api.paths import lookup

REQUEST_S = 8.0  # one request; the real server holds the first creates of a new custom resource for 2 s
EVENTUALLY_S = 4.0  # for an `eventually` step to agree, or for expected watch events to arrive
RUN_S = 180.0  # no request starts later than this
MAX_BYTES = 8 << 20
JSON = "application/json"


class Broken(Exception):
    """A step could not be carried out, so its case fails."""


@dataclass
class Reply:
    code: int
    body: Any
    http: dict[str, Any] = field(default_factory=dict)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def decode(raw: bytes) -> Any:
    try:
        return json.loads(raw)
    except ValueError:
        return {"text": raw.decode(errors="replace")}


class Server:
    """The server of a kubeconfig's current context. Redirects and proxies are never followed."""

    def __init__(self, kubeconfig: Path) -> None:
        config = yaml.safe_load(kubeconfig.read_text())
        context = lookup(config, ["contexts", f"name={config['current-context']}", "context"])
        cluster = lookup(config, ["clusters", f"name={context['cluster']}", "cluster"])
        token = lookup(config, ["users", f"name={context.get('user')}", "user", "token"])
        url = urlsplit(cluster["server"])
        if url.scheme not in ("http", "https") or not is_loopback(url.hostname or ""):
            sys.exit(f"refusing {cluster['server']}: the cases write to the server, so it must be on loopback")
        self.host, self.port = str(url.hostname), url.port
        self.headers = {"Accept": JSON, "User-Agent": "check-api"}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        self.tls = self._tls(cluster, kubeconfig.parent) if url.scheme == "https" else None
        self.deadline = time.monotonic() + RUN_S

    @staticmethod
    def _tls(cluster: dict[str, Any], folder: Path) -> ssl.SSLContext:
        file, data = cluster.get("certificate-authority"), cluster.get("certificate-authority-data")
        context = ssl.create_default_context(
            cafile=folder / file if file else None, cadata=base64.b64decode(data).decode() if data else None
        )
        if cluster.get("insecure-skip-tls-verify"):
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def connection(self) -> http.client.HTTPConnection:
        if self.tls:
            return http.client.HTTPSConnection(self.host, self.port, timeout=REQUEST_S, context=self.tls)
        return http.client.HTTPConnection(self.host, self.port, timeout=REQUEST_S)

    def request(self, method: str, path: str, body: bytes | None = None, headers: Any = None) -> Reply:
        with contextlib.closing(Exchange(self, method, path, body, headers)) as exchange:
            return exchange.whole()


class Exchange:
    """One request on its own connection, read by a thread so that no answer can block the caller."""

    def __init__(self, server: "Server", method: str, path: str, body: bytes | None, headers: Any) -> None:
        if time.monotonic() > server.deadline:
            raise Broken(f"the run has used its {RUN_S:.0f} s")
        self.ended = False
        self._lines: queue.Queue[Any] = queue.Queue()
        self._connection = server.connection()
        try:
            self._connection.request(method, path, body, {**server.headers, **(headers or {})})
        except (OSError, http.client.HTTPException) as error:
            raise Broken(f"{method} {path}: {error!r}") from error
        self._socket = self._connection.sock
        threading.Thread(target=self._pump, daemon=True).start()
        response = self.next(time.monotonic() + REQUEST_S)
        if response is None:
            self.close()
            raise Broken(f"{method} {path}: no response")
        self.code: int = response.status
        self.http = {
            "warnings": response.headers.get_all("Warning", []),
            "contentType": response.headers.get_content_type(),
        }

    def _pump(self) -> None:
        left = MAX_BYTES
        with (
            contextlib.suppress(OSError, ValueError, http.client.HTTPException),
            contextlib.closing(self._connection),
            self._connection.getresponse() as response,
        ):
            self._socket.settimeout(None)
            self._lines.put(response)
            while left > 0 and (line := response.readline(left)):
                left -= len(line)
                self._lines.put(line)
        self._lines.put(None)

    def next(self, deadline: float) -> Any:
        """The next line, or None at the end of the body or at the deadline."""
        if self.ended:
            return None
        try:
            item = self._lines.get(timeout=max(0.0, deadline - time.monotonic()))
        except queue.Empty:
            return None
        self.ended = item is None
        return item

    def whole(self) -> Reply:
        deadline = time.monotonic() + REQUEST_S
        raw = b"".join(iter(lambda: self.next(deadline), None))
        if not self.ended:
            raise Broken("the response did not end")
        return Reply(self.code, decode(raw), self.http)

    def events(self, count: int, quiet_s: float) -> Reply:
        """Wait for `count` watch events, then take whatever else comes within `quiet_s`."""
        lines: list[bytes] = []
        deadline = time.monotonic() + EVENTUALLY_S
        while len(lines) < count and (line := self.next(deadline)):
            lines += [line] if line.strip() else []
        deadline = time.monotonic() + quiet_s
        lines += filter(bytes.strip, iter(lambda: self.next(deadline), None))
        return Reply(self.code, {"events": [decode(line) for line in lines], "closed": self.ended}, self.http)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)
