"""The check that a user whom a test has named as a service account is one."""

from __future__ import annotations

from harness.api.server import ApiServer
from harness.api.users import account_name, account_of
from harness.core.errors import suggestion
from harness.model.objects import Object


def warn_if_absent(server: ApiServer, user: str) -> Object | None:
    """The user's account, if they have one. In a real cluster, a missing account would have no token to begin with."""
    if not user.startswith("system:serviceaccount"):
        return None
    accounts = server.store.table("serviceaccounts").objects
    key = account_of(user)
    if key in accounts:
        return accounts[key]
    is_default = key is not None and key[1] == "default" and ("", key[0]) in server.store.table("namespaces").objects
    if not is_default:
        hint = suggestion(user, (account_name(*each) for each in accounts))
        if key is None:
            hint = f", which is spelt system:serviceaccount:NAMESPACE:NAME{hint}"
        server.runtime.warn_once(f"account {user}", f'the user "{user}" names no ServiceAccount{hint}')
    return None
