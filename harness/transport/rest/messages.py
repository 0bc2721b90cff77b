"""Requests and responses, free of any HTTP library."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import parse_qs

from harness.api import User
from harness.api.query import parse_flag, parse_number
from harness.core.errors import ApiError, Throttled
from harness.transport.rest.encoding import encode

if TYPE_CHECKING:
    from harness.transport.rest.exec import ExecSession
    from harness.transport.rest.peers import Peer
    from harness.transport.rest.streams import Stream

JSON = "application/json"
TEXT = "text/plain; charset=utf-8"

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


@dataclass(frozen=True, slots=True)
class Request:
    """An HTTP request, whichever library or socket it came through."""

    method: str
    path: str
    query: Mapping[str, list[str]]
    headers: Mapping[str, str]
    """By lower-case name. See `all_of` for those that may be repeated."""
    body: bytes
    user: User | None = None
    """Who the connection belongs to. `None` is the cluster's default user. A bearer token may name another."""
    needs_proof: bool = False
    """The connection belongs to nobody, so a certificate or a token must name the user."""
    certificate: bytes | None = None
    """The client's, in DER. TLS has checked its issuer, but not its dates."""
    timeout: float | None = None
    """How many seconds a client in this process would wait for the response."""
    peer: Peer | None = None
    """The program that makes it."""

    @classmethod
    def of(
        cls,
        method: str,
        target: str,
        headers: Mapping[str, Any] | Iterable[tuple[str, Any]] | None,
        body: str | bytes | None = None,
        *,
        user: User | None = None,
    ) -> Self:
        """`target` is the path with its query."""
        path, _, query = target.partition("?")
        return cls(
            method.upper(),
            path,
            parse_qs(query, keep_blank_values=True) if query else {},
            _by_name(headers or {}),
            body.encode() if isinstance(body, str) else body or b"",
            user,
        )

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def token(self) -> str:
        scheme, _, token = self.headers.get("authorization", "").partition(" ")
        return token.strip() if scheme.lower() == "bearer" else ""

    def all_of(self, header: str) -> list[str]:
        """The values of a header of impersonation, which may be given many times."""
        return self.headers[header].split("\n") if header in self.headers else []

    @property
    def accepts_cached(self) -> bool:
        """Whether, as a list, it may be answered from the server's cache, however old that is."""
        return self.text("resourceVersion") == "0" and not self.text("continue")

    def text(self, name: str) -> str:
        return self.query.get(name, [""])[0]

    def flag(self, name: str) -> bool:
        return name in self.query and bool(parse_flag(self.text(name)))

    def number(self, name: str) -> int | None:
        return parse_number(self.text(name))


def _by_name(headers: Mapping[str, Any] | Iterable[tuple[str, Any]]) -> dict[str, str]:
    """A group's name may have commas, so repeated values are joined with what no header can hold."""
    found: dict[str, str] = {}
    for given, value in headers.items() if isinstance(headers, Mapping) else headers:
        name = given.lower()
        is_repeated = name in found and name.startswith("impersonate-")
        found[name] = f"{found[name]}\n{value}" if is_repeated else str(value)
    return found


@dataclass(slots=True)
class Response:
    """An HTTP response, which may go on as a stream or a WebSocket."""

    code: int
    body: bytes = b""
    content_type: str = JSON
    extra_headers: list[tuple[str, str]] = field(default_factory=list)
    stream: Stream | None = None
    """The body of a watch or of a followed log."""
    session: ExecSession | None = None
    """What follows the upgrade to a WebSocket."""

    @classmethod
    def of_error(cls, error: ApiError) -> Self:
        retry_after = error.details.get("retryAfterSeconds")
        headers = [] if retry_after is None else [("Retry-After", str(retry_after))]
        if isinstance(error, Throttled):
            return cls(429, f"{error.message}\n".encode(), TEXT, [*headers, ("X-Content-Type-Options", "nosniff")])
        return cls(error.code, encode(error.to_status()) + b"\n", extra_headers=headers)

    @property
    def reason(self) -> str:
        return _PHRASES.get(self.code, "")

    @property
    def headers(self) -> list[tuple[str, str]]:
        return [("Cache-Control", "no-cache, private"), ("Content-Type", self.content_type), *self.extra_headers]

    def warn(self, message: str) -> None:
        self.extra_headers.append(("Warning", f"299 - {json.dumps(message)}"))
