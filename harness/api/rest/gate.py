"""`Gate`: authenticates and authorizes clients' requests, before anything else looks at them."""

from __future__ import annotations

import dataclasses
import secrets
from collections.abc import Mapping, Sequence
from typing import NoReturn

from harness.api.access import tokens
from harness.api.access.accounts import warn_if_absent
from harness.api.access.attributes import Attributes
from harness.api.client import Api, server_of
from harness.api.kinds import Kind
from harness.api.pipeline import point_of
from harness.api.users import ANONYMOUS, AUTHENTICATED, UNAUTHENTICATED, User, account_of, user_named
from harness.core.action import Action
from harness.core.errors import ApiError

_GROUP = "authentication.k8s.io"


class Gate:
    """Who a cluster's clients are, and what they may do. The caller holds the lock."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._server = server_of(api)
        self._access = self._server.access
        api.runtime.hints.append(self._refusals)

    def token_for(self, user: User) -> str:
        """A bearer token for a user, which lasts as long as the cluster."""
        known = self._access.static_tokens
        token = next((token for token, owner in known.items() if owner == user), None) or secrets.token_urlsafe(24)
        known[token] = user
        return token

    def note_connection_token(self, token: str, user: User) -> None:
        """Have a TokenReview know a token that came with a connection's user."""
        self._access.connection_tokens[token] = user

    def user_of_token(self, token: str) -> User | None:
        """`None` for a token that names nobody here. One of ours that is no longer good is a 401."""
        if not tokens.is_ours(token):
            return self._access.static_tokens.get(token)
        try:
            return tokens.authenticate(self._server.store, self._api.clock, token).user
        except tokens.InvalidToken:
            raise ApiError(401) from None

    def with_account(self, user: User) -> User:
        """A user whom the test has named has shown no token, so nothing has yet checked that the account exists."""
        account = None if user.uid else warn_if_absent(self._server, user.name)
        return user if account is None else dataclasses.replace(user, uid=account.uid)

    def impersonate(
        self, user: User, name: str, groups: Sequence[str], uid: str, extra: Mapping[str, Sequence[str]]
    ) -> User:
        """The user whom `user` asks to be, if they may impersonate each part."""
        account = account_of(name)
        parts = [("", "users", "", "", name) if account is None else ("", "serviceaccounts", "", *account)]
        parts += [("", "groups", "", "", group) for group in groups]
        parts += [(_GROUP, "userextras", key, "", value) for key, values in extra.items() for value in values]
        if uid:
            parts.append((_GROUP, "uids", "", "", uid))
        for part in parts:
            self._access.require(Attributes(user, "impersonate", *part))
        warn_if_absent(self._server, name)

        if not groups:
            groups = user_named(name).groups if account is not None else ()
        implied = UNAUTHENTICATED if name == ANONYMOUS else AUTHENTICATED
        if implied not in groups and UNAUTHENTICATED not in groups:
            groups = (*groups, implied)
        return User(name, tuple(groups), uid, extra)

    def authorize(self, asked: Attributes, kind: Kind | None) -> None:
        """A refusal is an `ApiError`, and a failed action if it is about a kind. No reactor sees it."""
        try:
            self._access.require(asked)
        except ApiError as error:
            point = point_of(asked.verb, asked.subresource or None)
            if kind is None or point is None:
                raise
            self._record(point, asked, kind, error)

    def _refusals(self) -> str:
        from harness.api.access.permissions import describe_refusals

        return describe_refusals(self._api)

    def _record(self, point: str, asked: Attributes, kind: Kind, refusal: ApiError) -> None:
        def refuse() -> NoReturn:
            raise refusal

        namespace = asked.namespace if kind.namespaced else ""
        obj = self._server.find(kind, (namespace, asked.name))
        action = Action(point, self._api.actor, kind.kind, namespace or None, asked.name or None, obj)
        action.user = asked.user.name
        if point not in ("api.bind", "api.evict"):
            action.subresource = asked.subresource or None
        self._api.reactors.step(action, refuse, chains=())
