"""`Identities`: reads from a request who makes it and what it asks for, and has the API's gate judge that."""

from __future__ import annotations

from dataclasses import replace
from urllib.parse import unquote

from harness.api import Api, User, rest
from harness.api.access.attributes import Attributes
from harness.api.access.signers import SIGNING_REQUESTS
from harness.core.errors import ApiError
from harness.model.selectors import parse_field_selector
from harness.transport.rest import discovery
from harness.transport.rest.messages import Request
from harness.transport.rest.routes import Route

_EXTRA = "impersonate-extra-"
_VERBS = {"GET": "get", "HEAD": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}


class Identities:
    """The first stage of every client's request."""

    def __init__(self, api: Api) -> None:
        self.gate = rest.Gate(api)
        self._api = api

    def check(self, request: Request, route: Route | None) -> Request:
        """The request with the user that it is served for, or a 401 or 403."""
        user = self._impersonated(request, self._authenticated(request))
        if not user.is_privileged:
            kind = None if route is None else discovery.find_kind(self._api.kinds, route)
            self.gate.authorize(_attributes(user, request, route), kind)
        return request if user is (request.user or self._api.user) else replace(request, user=user)

    def _authenticated(self, request: Request) -> User:
        """In process, a token from elsewhere is ignored: production code may have loaded any configuration."""
        named = self._certified(request.certificate) or self.gate.user_of_token(request.token)
        if named is not None:
            return self.gate.with_account(named)
        if request.needs_proof:
            raise ApiError(401)
        user = self.gate.with_account(request.user or self._api.user)
        if request.token:
            self.gate.note_connection_token(request.token, user)
        elif request.headers.get("host", "").startswith("127.0.0.1:") and SIGNING_REQUESTS in self._api.counts():
            why = "a client without a token was served in process, where a certificate that it may have is not seen"
            self._api.warn_once("client certificates", f'{why}; it counts as "{user.name}"')
        return user

    def _certified(self, certificate: bytes | None) -> User | None:
        if certificate is None:
            return None
        from harness.api.access.authority import user_of

        return user_of(certificate, self._api.clock.now)

    def _impersonated(self, request: Request, user: User) -> User:
        headers = [header for header in request.headers if header.startswith("impersonate-")]
        if not headers:
            return user
        name, uid = (next(iter(request.all_of(f"impersonate-{key}")), "") for key in ("user", "uid"))
        groups = request.all_of("impersonate-group")
        extra = {
            unquote(each.removeprefix(_EXTRA)): request.all_of(each) for each in headers if each.startswith(_EXTRA)
        }
        if name:
            return self.gate.impersonate(user, name, groups, uid, extra)
        if groups or uid or extra:
            raise ApiError(500, f"requested {', '.join(headers)} without impersonating a user")
        return user


def _attributes(user: User, request: Request, route: Route | None) -> Attributes:
    if route is None or not route.plural:
        return Attributes(user, request.method.lower(), path=unquote(request.path))
    verb, name = _VERBS.get(request.method, ""), route.name
    if route.is_watch:
        verb = "watch"
    elif verb == "get" and not name:
        verb = "watch" if request.flag("watch") else "list"
        name = _selected_name(request)
    elif verb == "delete" and not name:
        verb = "deletecollection"
    is_namespace = (route.group, route.plural) == ("", "namespaces")
    namespace = route.name if is_namespace else route.namespace
    return Attributes(user, verb, route.group, route.plural, route.subresource.partition("/")[0], namespace, name)


def _selected_name(request: Request) -> str:
    """A list of one name is allowed by a rule with that name in its `resourceNames`."""
    try:
        requirements = parse_field_selector(request.text("fieldSelector"))
    except ValueError:
        return ""
    names = (each.values for each in requirements if each.key == "metadata.name" and each.operator == "In")
    return next((name for values in names for name in values), "")
