"""The OpenAPI v3 documents: an index, and one document for each version of each group.

They are worked out from discovery, the table of types and the definitions, so they describe what this server serves.
A document is built when it is first asked for, and the handler imports this package only then.
"""

from functools import lru_cache

from harness.api.kinds import Kind, Kinds
from harness.api.rest import METRICS_KINDS
from harness.core.errors import ApiError
from harness.transport.rest import discovery
from harness.transport.rest.encoding import encode
from harness.transport.rest.messages import JSON, Request, Response
from harness.transport.rest.openapi.paths import paths_of
from harness.transport.rest.openapi.schemas import Schemas
from harness.transport.rest.routes import method_not_allowed, no_such_path

_ROOT = "/openapi/v3"
_BEARER_TOKEN = {"type": "apiKey", "name": "authorization", "in": "header"}


def serve(kinds: Kinds, request: Request) -> Response:
    """The answer to a request for `/openapi/v3`, or for a path under it."""
    groups: dict[str, list[Kind]] = {}
    for kind in discovery.served_kinds(kinds):
        if kind not in METRICS_KINDS:
            groups.setdefault(discovery.root_of(kind).removeprefix("/"), []).append(kind)
    name = request.path.removeprefix(_ROOT).strip("/")
    if name and name not in groups:
        raise no_such_path()
    if request.method != "GET":
        raise method_not_allowed()
    if not name:
        # The URLs carry no hash: that would take building every document, and no answer of ours may be cached anyway.
        index = {each: {"serverRelativeURL": f"{_ROOT}/{each}"} for each in sorted(groups)}
        return Response(200, encode({"paths": index}))
    accepted = {choice.partition(";")[0].strip() for choice in (request.headers.get("accept") or JSON).split(",")}
    if accepted.isdisjoint((JSON, "application/*", "*/*")):
        raise ApiError(406, f"only the following media types are accepted: {JSON}")
    return Response(200, _document(tuple(groups[name])))


@lru_cache(maxsize=32)
def _document(kinds: tuple[Kind, ...]) -> bytes:
    """A changed definition makes new `Kind`s, so the cache is never stale."""
    schemas = Schemas()
    paths = {path: item for kind in kinds for path, item in paths_of(kind, schemas)}
    return encode(
        {
            "openapi": "3.0.0",
            "info": {"title": "Kubernetes", "version": "{major}.{minor}".format_map(discovery.VERSION)},
            "paths": dict(sorted(paths.items())),
            "components": {
                "schemas": dict(sorted(schemas.by_name.items())),
                "securitySchemes": {"BearerToken": _BEARER_TOKEN},
            },
        }
    )
