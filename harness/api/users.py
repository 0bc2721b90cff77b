"""`User`: who makes a request."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness.model.frozen import EMPTY, Json, freeze
from harness.model.labels import DNS_LABEL, DNS_SUBDOMAIN

MASTERS = "system:masters"
AUTHENTICATED = "system:authenticated"
UNAUTHENTICATED = "system:unauthenticated"
ANONYMOUS = "system:anonymous"
CREDENTIAL_ID = "authentication.kubernetes.io/credential-id"
_ACCOUNT = f"system:serviceaccount:(?P<namespace>{DNS_LABEL}):(?P<name>{DNS_SUBDOMAIN})"


@dataclass(frozen=True, slots=True)
class User:
    """An authenticated identity, as authorization and admission see it."""

    name: str
    groups: tuple[str, ...] = ()
    uid: str = ""
    extra: Mapping[str, Sequence[str]] = field(default_factory=lambda: EMPTY, hash=False)

    @property
    def is_privileged(self) -> bool:
        """May do everything, whatever the roles say."""
        return MASTERS in self.groups

    def to_user_info(self) -> Json:
        """In wire format, as reviews hold it."""
        info = {"username": self.name, "uid": self.uid, "groups": self.groups, "extra": dict(self.extra)}
        frozen: Json = freeze({key: value for key, value in info.items() if value})
        return frozen


ADMINISTRATOR = User("kube-harness", (MASTERS, AUTHENTICATED))
"""May do everything. It is the user of the test, of the components, and of a client that names no other."""
API_SERVER = User("system:apiserver", (MASTERS, AUTHENTICATED))
"""The user of the writes that the API server makes itself."""


def user_named(name: str) -> User:
    """The user whom a test means by a name. A service account has its usual groups."""
    if not isinstance(name, str) or not name:
        error = ValueError if isinstance(name, str) else TypeError
        raise error(f'a user is a name, such as "jane" or "system:serviceaccount:NAMESPACE:NAME"; got {name!r}')
    if name == ADMINISTRATOR.name:
        return ADMINISTRATOR
    if (account := account_of(name)) is not None:
        return User(name, ("system:serviceaccounts", f"system:serviceaccounts:{account[0]}", AUTHENTICATED))
    return User(name, (UNAUTHENTICATED if name == ANONYMOUS else AUTHENTICATED,))


def account_name(namespace: str, name: str) -> str:
    """The name of a ServiceAccount's user."""
    return f"system:serviceaccount:{namespace}:{name}"


def account_of(user: str) -> tuple[str, str] | None:
    """The namespace and name of the ServiceAccount that a user's name stands for, if it does."""
    match = re.fullmatch(_ACCOUNT, user)
    return None if match is None else (match["namespace"], match["name"])
