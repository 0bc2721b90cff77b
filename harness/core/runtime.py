"""`Runtime`: the one clock, loop, log, seed and lock that all parts of a cluster share."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Callable, Collection
from datetime import datetime
from random import Random
from weakref import WeakSet

from harness.core.chain import Chain
from harness.core.clock import DEFAULT_START, Clock
from harness.core.errors import NotSimulatedWarning
from harness.core.lock import ClusterLock
from harness.core.log import ActionLog
from harness.core.loop import Interrupted, Loop
from harness.core.pace import Pacer
from harness.core.predicates import Predicate
from harness.core.query import FieldTests
from harness.core.reactors import Reactors
from harness.core.trail import DEFAULT_LIMIT

_GRACE_SECONDS = 0.1
"""The wall time that another thread gets to finish what it is doing, before it is interrupted."""

OWN_THREADS = "kube-harness-"
"""How the names of the harness's own threads begin."""
program_threads: WeakSet[threading.Thread] = WeakSet()
"""Those that run only when a cluster gives them a turn."""


class Runtime:
    """What all parts of one cluster share. `with runtime:` is how a call of the test's enters it."""

    def __init__(
        self,
        seed: int = 0,
        start: datetime = DEFAULT_START,
        pace: float = 0,
        *,
        field_tests: FieldTests | None = None,
        workload: Callable[[], int] = lambda: 0,
        max_actions: int | None = DEFAULT_LIMIT,
    ) -> None:
        """`field_tests` are for queries over the log. `workload` counts the objects, which bounds the loop's work."""
        self.pace = pace
        self.is_served = False
        """Whether other processes can reach the cluster. Nothing here can tell when they have seen a change."""
        self.lock = ClusterLock()
        """Held by whoever enters from outside: the test's calls and clients' requests. Components run under it."""
        self.clock = Clock(start)
        self.log = ActionLog(self.clock, field_tests or {}, limit=max_actions)
        self.loop = Loop(self.clock, self.log, workload)
        self._generators: list[Random] = []
        self.reseed(seed)
        self.reactors = Reactors(self.log, self.loop)
        self._pacer = Pacer(self.loop, self.lock, pace, self.keep) if pace else None
        self.awaited: list[Predicate] = []
        """What tasks are waiting for. Sleeping tasks don't move the clock while one of these holds."""
        self.listeners: set[object] = set()
        """The programs' threads and the streams whose readers are waiting for what the cluster will do."""
        self.hints: list[Callable[[], str]] = []
        """What components have to say when the test has waited in vain."""
        self.extend_wait: Callable[[Predicate | None], bool] = lambda awaited: False
        """Called as a wait of the test's ends, with the predicate if it timed out. A fault sweep may let the cluster
        run on, and says whether the predicate came true."""
        self._thread = threading.current_thread()
        self._known_threads = {*threading.enumerate(), *([self._pacer.thread] if self._pacer else ())}
        self._kept: BaseException | None = None
        self._warned: set[str] = set()
        self._closers: list[Callable[[], object]] = []

    def __enter__(self) -> None:
        """A call of the test's: it takes the lock, and ends by raising what its writes brought on."""
        self.lock.acquire()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is None and not self.loop.holds:
                self.loop.raise_pending()
        finally:
            self.lock.release()

    @property
    def has_company(self) -> bool:
        """Whether threads that were started after the cluster are running. They are likely to be its clients."""
        threads = threading.enumerate()
        return any(thread not in self._known_threads and thread not in program_threads for thread in threads)

    def other_threads(self) -> list[threading.Thread]:
        return [thread for thread in threading.enumerate() if self.is_other_thread(thread)]

    def is_other_thread(self, thread: threading.Thread) -> bool:
        """Whether it was started after the cluster, and is neither the harness's own nor a program's."""
        is_known = thread in self._known_threads or thread in program_threads
        return not is_known and not thread.name.startswith(OWN_THREADS)

    def is_own_thread(self, thread: threading.Thread) -> bool:
        """Whether it made the cluster."""
        return thread is self._thread

    @property
    def is_working_here(self) -> bool:
        """Whether the calling thread is inside a task or a reaction."""
        return self.loop.holds > 0 and self.lock.is_held_here

    @property
    def is_pacing(self) -> bool:
        return self._pacer is not None and self._pacer.thread.is_alive()

    def random(self, purpose: str) -> Random:
        """A new generator. Each purpose has its own, so that one part's draws never shift another's."""
        self._generators.append(Random(f"{self.seed}/{purpose}"))
        return self._generators[-1]

    def reseed(self, seed: int) -> None:
        """Go on under another seed. A generator's past counts too, so that no uid is drawn twice."""
        self.seed: int = seed
        for generator in self._generators:
            generator.seed(f"{seed}/{generator.random()}")
        self.loop.order = self.random("order") if seed else None
        self.log.replay = f"seed {seed}, pace {self.pace:g} so no exact replay" if self.pace else f"seed {seed}"

    def warn_once(self, topic: str, message: str) -> None:
        """Say that something is not simulated. Don't call it from a watch handler: a warning may be set to raise."""
        if topic not in self._warned:
            self._warned.add(topic)
            warnings.warn(message, NotSimulatedWarning, stacklevel=2)

    def keep(self, error: BaseException) -> None:
        """Hold on to an error that the user's code may swallow. The first is the cause of the rest."""
        if self._kept is None and not isinstance(error, Interrupted):
            self._kept = error

    @property
    def has_kept(self) -> bool:
        return self._kept is not None

    def raise_kept(self) -> None:
        """Report now what `verify` would report later."""
        kept, self._kept = self._kept, None
        if kept is not None:
            raise kept

    def verify(self, failure: BaseException | None = None, excused: Collection[Chain] = ()) -> None:
        """Raise what was kept, or else fail if a scripted outcome never fired. Each is reported once.

        If the test has its own `failure` already, a kept error is the likelier cause, and the rest is only a hint.
        """
        if isinstance(failure, KeyboardInterrupt):
            self.interrupt()
        with self.lock:
            kept = self._kept
            self._kept = None
            complaints = self.reactors.complaints(excused)
        if kept is not None and kept is not failure:
            raise kept
        if complaints and failure is not None:
            failure.add_note("\n".join(complaints))
        elif complaints:
            raise AssertionError("\n".join(complaints))

    def start_pace(self) -> None:
        if self._pacer is not None:
            self._pacer.start()

    def on_close(self, closer: Callable[[], object]) -> None:
        """Closers run without the lock, the latest first."""
        self._closers.append(closer)

    def interrupt(self) -> None:
        """Stop the pace and whatever work other threads are doing, for good. The lock is then soon to be had."""
        if not self.lock.acquire(timeout=_GRACE_SECONDS):
            self.loop.close_to_other_threads()
            with self.loop.interrupting():
                self.lock.acquire()
        try:
            self.loop.close_to_other_threads()
        finally:
            self.lock.release()
        if self._pacer is not None:
            self._pacer.stop()

    def close(self) -> None:
        self.interrupt()
        while self._closers:
            self._closers.pop()()
