"""What a path names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from harness.core.errors import ApiError

_NAMESPACE_SUBRESOURCES = ("status", "finalize")


class RouteError(ApiError):
    """No such path, or no such method there. Unlike other errors, it has `details` though they are empty."""

    def to_status(self) -> dict[str, Any]:
        return super().to_status() | {"details": {}}


def no_such_path() -> ApiError:
    return RouteError(404, "the server could not find the requested resource")


def method_not_allowed() -> ApiError:
    return RouteError(405, "the server does not allow this method on the requested resource")


@dataclass(frozen=True, slots=True)
class Route:
    """A path under `/api` or `/apis`, as far as it goes: the parts that it leaves out are empty."""

    group: str = ""
    version: str = ""
    plural: str = ""
    namespace: str = ""
    name: str = ""
    subresource: str = ""
    is_watch: bool = False
    """The path has the old `/watch/` prefix."""

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version


def parse_route(path: str) -> Route | None:
    """`None` for a path outside the API groups."""
    root, *parts = [unquote(part) for part in path.split("/") if part] or [""]
    if root not in ("api", "apis") or not parts:
        return None
    group = parts.pop(0) if root == "apis" else ""
    version = parts.pop(0) if parts else ""
    is_watch = len(parts) > 1 and parts[0] == "watch"
    parts, namespace = parts[is_watch:], ""
    if len(parts) > 2 and parts[0] == "namespaces" and (group or parts[2] not in _NAMESPACE_SUBRESOURCES):
        _, namespace, *parts = parts
    plural, name = [*parts, "", ""][:2]
    return Route(group, version, plural, namespace, name, "/".join(parts[2:]), is_watch)
