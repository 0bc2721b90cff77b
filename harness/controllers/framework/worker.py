"""`Worker`: the watch, the work queue and the retries behind one controller.

They live here and not in `Controller`, so that a user's subclass has all private names to itself. A controller costs
one watch until the first object of its kind appears. Only then is the rest set up.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from harness.api import Api
from harness.core.clock import Duration, seconds
from harness.core.errors import NotSettled
from harness.core.workqueue import CONTROLLER_BACKOFF, Backoff, WorkQueue
from harness.model.objects import Key, Object, controller_of, full_name, key_of

MOST_IDLE_REQUEUES = 1_000
"""How often in a row a reconciler may return a delay of 0 while nothing in the cluster changes."""


class Reconciler(Protocol):
    """What a worker needs of its controller. `Controller` describes each member."""

    kind: str
    owns: Sequence[str]
    name: str
    api: Api

    def reconcile(self, obj: Object, /) -> Duration | None: ...
    def removed(self, obj: Object, /) -> None: ...
    def wants(self, old: Object | None, new: Object) -> bool: ...
    def setup(self) -> None: ...


class Worker:
    """Turns changes in one cluster into calls of one controller."""

    def __init__(
        self, controller: Reconciler, *, reports_removals: bool, backoff: Backoff = CONTROLLER_BACKOFF
    ) -> None:
        self._controller = controller
        self._api = controller.api
        self._kind = self._api.kinds.named(controller.kind)
        self._reports_removals = reports_removals
        self.objects = self._api.objects(controller.kind)
        self.queue = WorkQueue(self._api.loop, self._process, backoff)
        self.is_set_up = False
        self._removed: dict[Key, list[Object]] = {}
        """The last versions of the objects for which `removed` is yet to be called."""
        self._idle_requeues: dict[Key, int] = {}
        self._idle_since = (0, 0)
        """The time and the version of the cluster for which those requeues are counted."""

    def start(self) -> None:
        self._api.watch(self._controller.kind, self._on_change)

    def on_owned_change(self, old: Object | None, new: Object | None) -> None:
        """A watch handler that enqueues the object's controlling owner, if that is of the controller's kind."""
        for obj in (old, new):
            if obj is not None and (reference := controller_of(obj)) and reference["kind"] == self._kind.kind:
                self.queue.add((obj.namespace if self._kind.namespaced else "", reference["name"]))

    def _on_change(self, old: Object | None, new: Object | None) -> None:
        if new is not None and self._controller.wants(old, new):
            self.queue.add(key_of(new))
        if self._reports_removals and old is not None and (new is None or new.uid != old.uid):
            self._removed.setdefault(key_of(old), []).append(old)
            self.queue.add(key_of(old))
        elif new is None and old is not None:
            self.queue.cancel_timer(key_of(old))

    def _process(self, key: Key) -> None:
        controller = self._controller
        if not self.is_set_up:
            self.is_set_up = True
            for kind in controller.owns:
                self._api.watch(kind, self.on_owned_change)
            controller.setup()
        self.queue.cancel_timer(key)
        if key in self._removed:
            versions = self._removed[key]
            while versions:
                controller.removed(versions[0])
                del versions[0]  # Only now, so that a call that fails is made again.
            del self._removed[key]
        obj = self.objects.get(key)
        if obj is not None and (delay := controller.reconcile(obj)) is not None:
            self._requeue(key, obj, delay)

    def _requeue(self, key: Key, obj: Object, delay: Duration) -> None:
        try:
            length = seconds(delay)
        except (TypeError, ValueError) as error:
            title = type(self._controller).__name__
            raise type(error)(f"{title}.reconcile must return None or a delay: {error}") from None
        if length == 0:
            self._count_idle_requeue(key, obj)
        self.queue.add_after(key, length)

    def _count_idle_requeue(self, key: Key, obj: Object) -> None:
        """A reconciler that spins without writing leaves no actions, by which the event loop could name it."""
        now = (self._api.clock.micros, self._api.version)
        if now != self._idle_since:
            self._idle_since = now
            self._idle_requeues.clear()
        count = self._idle_requeues[key] = self._idle_requeues.get(key, 0) + 1
        if count >= MOST_IDLE_REQUEUES:
            self._idle_requeues.clear()
            raise NotSettled(
                f"the cluster did not come to rest: {type(self._controller).__name__}.reconcile returned a delay of 0 "
                f"for {obj.kind} {full_name(obj)} {count} times in a row, and nothing changed; return None to wait for "
                f"a change, or a delay above 0 {self._api.runtime.log.circumstances}"
            )
