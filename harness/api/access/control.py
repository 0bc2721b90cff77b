"""`AccessControl`: one cluster's authorizer, with its record of what each user has asked for."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

from harness.api.access.attributes import Attributes, Verdict, refusal
from harness.api.store import Store
from harness.api.users import User

observers: list[Callable[[AccessControl, Attributes], object]] = []
"""Are told of each new request that any cluster of the process notes."""


class AccessControl:
    """Decides requests by RBAC, and enforces or only notes the verdict."""

    def __init__(self, store: Store, limit: int | None) -> None:
        self.store = store
        self.is_auditing = False
        """What RBAC refuses is let through."""
        self.asked: dict[Attributes, bool] = {}
        """The requests of all users who can be refused, each with whether it ever was."""
        self.limit = limit
        """With more different requests than this, the earlier half is forgotten."""
        self.is_trimmed = False
        self.static_tokens: dict[str, User] = {}
        """The tokens of the clients and kubeconfigs that the test has made for a user."""
        self.connection_tokens: dict[str, User] = {}
        """For TokenReviews: who last showed each token that names nobody by itself, such as the server's own."""

    def decide(self, asked: Attributes) -> Verdict:
        """Answer a question. That is no request, and is not noted."""
        from harness.api.access import rbac

        return rbac.decide(self.store, asked)

    def permits(self, asked: Attributes) -> bool:
        """Note a request, and tell whether it may go on."""
        if asked.user.is_privileged:
            return True
        if asked.user.extra:  # RBAC ignores them, and each new token has its own.
            asked = asked._replace(user=dataclasses.replace(asked.user, extra={}))
        if asked not in self.asked:
            for observe in observers:
                observe(self, asked)
        is_allowed = self.decide(asked).allowed
        self.asked[asked] = not is_allowed or self.asked.get(asked, False)
        if self.limit is not None and len(self.asked) > self.limit:
            self.asked = dict(list(self.asked.items())[len(self.asked) // 2 :])
            self.is_trimmed = True
        return is_allowed or self.is_auditing

    def require(self, asked: Attributes) -> None:
        """As `permits`, but a refusal is an `ApiError`."""
        if not self.permits(asked):
            raise refusal(asked, self.decide(asked).reason)
