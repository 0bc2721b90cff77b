"""What a real server has and this one does not. It is a 501, so that nobody takes it for a missing object."""

from __future__ import annotations

from harness.api.kinds import Kind, is_unserved
from harness.core.errors import Unsupported
from harness.transport.rest.routes import Route

_SUBRESOURCES = {
    "pods": ("attach", "portforward", "proxy"),
    "nodes": ("proxy",),
    "services": ("proxy",),
}
_PATHS = ("/metrics", "/logs", "/debug/", "/openid/", "/.well-known/")


def check_route_is_served(route: Route, kind: Kind | None) -> None:
    if kind is None:
        if route.version == "v1" and is_unserved(route.group, route.plural):
            raise Unsupported(f"kube-harness does not serve {route.plural} of {route.api_version}")
        return
    subresource = route.subresource.partition("/")[0]
    if subresource in _SUBRESOURCES.get(kind.resource, ()) and subresource not in kind.subresources:
        raise Unsupported(f"kube-harness does not serve {kind.plural}/{subresource}")


def check_path_is_served(path: str) -> None:
    if path.startswith(_PATHS):
        raise Unsupported(f"kube-harness does not serve {path}")
