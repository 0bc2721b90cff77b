"""The usual slips behind a refusal, for which one more rule would be the wrong cure."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.access import rbac
from harness.api.access.attributes import Attributes
from harness.api.access.rules import allows
from harness.api.store import Store
from harness.api.users import ANONYMOUS, User, account_name, account_of


def near_misses(store: Store, asked: Attributes) -> Iterator[str]:
    """What is nearly right about the user and the bindings of a refused request."""
    name = asked.user.name
    if name == ANONYMOUS:
        yield "this user has no credentials, as in a pod with automountServiceAccountToken: false"
    if meant := _account_meant_by(store, name):
        yield f'this user is no ServiceAccount; did you mean "{meant}"?'
    for grant in rbac.grants(store, asked.user, None):
        if grant.binding.namespace not in ("", asked.namespace) and _would_allow(grant, asked):
            yield f'{grant} allows it only in the namespace "{grant.binding.namespace}"'
    if account := account_of(name):
        yield from _bound_to_a_namesake(store, asked, account[1])


def _account_meant_by(store: Store, user: str) -> str | None:
    """The user's name of the ServiceAccount that is given as `NAME`, `NAMESPACE/NAME` or `NAMESPACE:NAME`."""
    for namespace, name in store.table("serviceaccounts").objects:
        if user in (name, f"{namespace}/{name}", f"{namespace}:{name}"):
            return account_name(namespace, name)
    return None


def _bound_to_a_namesake(store: Store, asked: Attributes, name: str) -> Iterator[str]:
    """Manifests that have moved to another namespace often still bind the account in the old one."""
    accounts = store.table("serviceaccounts").objects
    for user in rbac.bound_users(store):
        other = account_of(user)
        if other is not None and other[1] == name and other not in accounts:
            for grant in rbac.grants(store, User(user), asked.namespace):
                if _would_allow(grant, asked):
                    yield f'{grant} would allow it, but names the account in the namespace "{other[0]}"'


def _would_allow(grant: rbac.Grant, asked: Attributes) -> bool:
    return any(allows(rule, asked) for rule in grant.rules or ())
