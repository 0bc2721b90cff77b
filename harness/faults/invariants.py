"""Predicates that must hold after every change to the store."""

from __future__ import annotations

from harness.api import Api
from harness.core.chain import name_of
from harness.core.predicates import Predicate, is_true
from harness.model.objects import Object, full_name

_ACTIONS_SHOWN = 5


class Invariant:
    """What `cluster.always` returns."""

    def __init__(self, api: Api, predicate: Predicate, description: str | None) -> None:
        self._api = api
        self._predicate = predicate
        self._name = description or name_of(predicate)
        self._checked_version = api.version
        self._holds = is_true(predicate)
        if not self._holds:
            raise AssertionError(
                f"the invariant {self._name} does not hold to begin with {api.runtime.log.circumstances}"
            )
        self._subscription = api.watch_everything(self._check, replay=False)

    def remove(self) -> None:
        """Stop checking."""
        self._subscription.remove()

    def _check(self, old: Object | None, new: Object | None) -> None:
        """Runs inside the write, which must not be torn, so a failure is only raised once that is over."""
        version = self._api.version
        if version == self._checked_version:  # All changes of one `apply` are announced at its end.
            return
        self._checked_version = version
        changed = new or old
        assert changed is not None
        try:
            with self._api.loop.held():
                held, self._holds = self._holds, is_true(self._predicate)
        except Exception as error:
            # A NotFound from the predicate must not pass for a failed write, which components would retry.
            failure = AssertionError(self._account(f"raised {error!r}", changed))
            failure.__cause__ = error
            self._api.loop.fail_soon(failure)
        else:
            if held and not self._holds:
                self._api.loop.fail_soon(AssertionError(self._account("was broken", changed)))

    def _account(self, what: str, changed: Object) -> str:
        log = self._api.runtime.log
        cause = self._api.cause
        culprit = f"{cause.point} {cause.describe()}" if cause else f"a change to {changed.kind} {full_name(changed)}"
        rows = (("cause" if action is cause else "", action, "") for action in log.entries.kept[-_ACTIONS_SHOWN:])
        return f"the invariant {self._name} {what} by {culprit} {log.circumstances}\n{log.table(rows)}".rstrip()
