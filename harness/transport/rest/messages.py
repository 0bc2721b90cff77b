"""Requests and responses, free of any HTTP library."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import parse_qs

from harness.core.errors import ApiError

if TYPE_CHECKING:
    from harness.transport.rest.exec import ExecSession
    from harness.transport.rest.streams import Stream

JSON = "application/json"
TEXT = "text/plain; charset=utf-8"

_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def encode(value: Any) -> bytes:
    return _encode(value).encode()


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    path: str
    query: Mapping[str, list[str]]
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes

    @classmethod
    def of(cls, method: str, target: str, headers: Mapping[str, Any] | None, body: str | bytes | None = None) -> Self:
        """`target` is the path with its query."""
        path, _, query = target.partition("?")
        return cls(
            method.upper(),
            path,
            parse_qs(query, keep_blank_values=True) if query else {},
            {name.lower(): str(value) for name, value in (headers or {}).items()},
            body.encode() if isinstance(body, str) else body or b"",
        )

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def text(self, name: str) -> str:
        return self.query.get(name, [""])[0]

    def flag(self, name: str) -> bool:
        """A parameter that is present is true, unless it is `0` or `false`."""
        return name in self.query and self.text(name).lower() not in ("0", "false")

    def number(self, name: str) -> int | None:
        if not (text := self.text(name)):
            return None
        digits = text[1:] if text[0] in "+-" else text
        if not (digits.isascii() and digits.isdigit()):
            raise ApiError(400, f'strconv.ParseInt: parsing "{text}": invalid syntax')
        if len(digits) > 19 or abs(int(text)) >= 2**63:
            raise ApiError(400, f'strconv.ParseInt: parsing "{text}": value out of range')
        return int(text)


@dataclass(slots=True)
class Response:
    code: int
    body: bytes = b""
    content_type: str = JSON
    extra_headers: list[tuple[str, str]] = field(default_factory=list)
    stream: "Stream | None" = None
    """The body of a watch or of a followed log."""
    session: "ExecSession | None" = None
    """What follows the upgrade to a WebSocket."""

    @classmethod
    def of_error(cls, error: ApiError) -> Self:
        retry_after = error.details.get("retryAfterSeconds")
        headers = [] if retry_after is None else [("Retry-After", str(retry_after))]
        return cls(error.code, encode(error.to_status()) + b"\n", extra_headers=headers)

    @property
    def reason(self) -> str:
        return _PHRASES.get(self.code, "")

    @property
    def headers(self) -> list[tuple[str, str]]:
        return [("Cache-Control", "no-cache, private"), ("Content-Type", self.content_type), *self.extra_headers]

    def warn(self, message: str) -> None:
        self.extra_headers.append(("Warning", f"299 - {json.dumps(message)}"))
