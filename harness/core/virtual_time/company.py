"""The other threads of a test in frozen time.

They run freely, so the frozen thread must know whether one of them is about to do something before it lets the clock
jump. Their waits therefore pass through here. A thread that runs an event loop is a `Guest`, and is on the cluster's
clock. Any other is a `Bystander`, and keeps real time.
"""

from __future__ import annotations

import math
import threading
from asyncio import BaseEventLoop
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

from harness.core.clock import MICROS
from harness.core.runtime import Runtime
from harness.core.virtual_time import timekeeper
from harness.core.virtual_time.clocks import real_monotonic, real_sleep
from harness.core.virtual_time.event_loops import shift_timers, thread_of
from harness.core.virtual_time.timekeeper import (
    Reason,
    Timekeeper,
    Wait,
    Waiter,
    micros_in,
    this_thread,
)

SHORTEST_PAUSE, _LONGEST_PAUSE = 0.0002, 0.02
_CALLBACKS_SECONDS = 0.02
"""A job's future is done a moment before it has told those who wait for it."""


@dataclass(slots=True)
class _Activity:
    """What one thread is doing. The times are wall time."""

    awake_since: float = field(default_factory=real_monotonic)
    wait: Wait | None = None
    wait_ends: float = math.inf


class Company:
    """The threads that were started after the cluster, and those that the frozen thread has handed work to."""

    def __init__(self, runtime: Runtime, monotonic_origin: int) -> None:
        self.is_active = True
        self.guests: dict[threading.Thread, Guest] = {}
        self.overdue: dict[str, None] = {}
        """The names of the threads that the clock has stopped waiting for."""
        self._runtime = runtime
        self._monotonic_origin = monotonic_origin
        self._host = threading.current_thread()
        self._activities: dict[threading.Thread, _Activity] = {}
        self._jobs: dict[Future[Any], float] = {}

    def threads(self) -> list[threading.Thread]:
        invited = [thread for thread in list(self.guests) if thread.is_alive()]
        return [thread for thread in {*self._runtime.other_threads(), *invited} if thread is not self._host]

    def observe(self) -> Waiter | None:
        return Bystander(self) if self._is_member(threading.current_thread()) else None

    def admit(self, loop: BaseEventLoop) -> Timekeeper | None:
        """Put the calling thread, which runs this loop, on the clock if it belongs to the test."""
        thread = threading.current_thread()
        if not self._is_member(thread):
            return None
        guest = self.guests.get(thread) or Guest(self, self._runtime, self._monotonic_origin)
        self.guests[thread] = this_thread.keeper = guest
        guest.loop = loop
        shift_timers(loop, guest.monotonic_micros / MICROS - real_monotonic())
        return guest

    def invite(self, loop: BaseEventLoop) -> None:
        """A library's loop may be older than the test. It joins at its next pass."""
        thread = thread_of(loop)
        if thread is not None and thread not in self.guests and not self._runtime.is_own_thread(thread):
            self.guests[thread] = Guest(self, self._runtime, self._monotonic_origin)
            self._activities[thread] = _Activity()

    def expect_job(self, job: Future[Any]) -> None:
        """For a pool whose workers are older than the test, and so can't be seen to wake."""
        self._jobs[job] = real_monotonic() + timekeeper.PATIENCE_SECONDS
        job.add_done_callback(lambda job: self._jobs.update({job: real_monotonic() + _CALLBACKS_SECONDS}))

    def is_busy(self, *, only_guests: bool) -> bool:
        """Whether a thread is working, or is about to. Each gets only so much wall time after it was last woken."""
        now = real_monotonic()
        if only_guests:
            return any(self._is_busy(thread, now) for thread in list(self.guests) if thread.is_alive())
        for job, until in list(self._jobs.items()):
            if now < until:
                return True
            del self._jobs[job]
        return any(self._is_busy(thread, now) for thread in self.threads())

    def sleepers_due_within(self, seconds: float) -> list[str]:
        """The names of the timers and sleeping threads that will wake within this much wall time."""
        limit = real_monotonic() + seconds
        return sorted(
            thread.name
            for thread, activity in list(self._activities.items())
            if (wait := activity.wait) is not None
            and (wait.reason is Reason.SLEEP or isinstance(thread, threading.Timer))
            and activity.wait_ends < limit
        )

    def next_deadline(self) -> float:
        """When a guest next wakes by itself, in the clock's microseconds."""
        return min((guest.deadline for guest in list(self.guests.values())), default=math.inf)

    def dismiss(self) -> None:
        self.is_active = False
        for guest in list(self.guests.values()):
            guest.is_active = False
            if guest.loop is not None:
                shift_timers(guest.loop, real_monotonic() - guest.monotonic_micros / MICROS)

    def poll(self, wait: Wait, timeout: float | None, *, is_wall_time: bool) -> bool:
        """Wait for at most `timeout` of wall time. With polling, a woken thread never looks idle."""
        activity = self._activities.setdefault(threading.current_thread(), _Activity())
        began = real_monotonic()
        ends = math.inf if timeout is None else began + timeout
        activity.wait_ends = ends if is_wall_time else math.inf
        activity.wait = wait
        try:
            while self.is_active and not wait.is_ready():
                now = real_monotonic()
                if now >= ends:
                    return False
                real_sleep(min(max((now - began) / 4, SHORTEST_PAUSE), _LONGEST_PAUSE, ends - now))
            activity.awake_since = real_monotonic()
            return True
        finally:
            activity.wait = None

    def _is_member(self, thread: threading.Thread) -> bool:
        if not self.is_active or thread is self._host:
            return False
        return thread in self.guests or self._runtime.is_other_thread(thread)

    def _is_busy(self, thread: threading.Thread, now: float) -> bool:
        activity = self._activities.setdefault(thread, _Activity())
        wait = activity.wait
        if wait is not None and (wait.is_ready() or wait.expects_answer()):
            return True
        patience_ends = activity.awake_since + timekeeper.PATIENCE_SECONDS
        if wait is not None and activity.wait is wait and activity.wait_ends > patience_ends:
            return False
        if now < patience_ends:
            return True
        self.overdue[thread.name] = None
        return False


class Bystander:
    """Waits in wall time, where the frozen thread can see it."""

    def __init__(self, company: Company) -> None:
        self._company = company

    @property
    def micros(self) -> int:
        return round(real_monotonic() * MICROS)

    def wait(self, wait: Wait, timeout: float | None) -> bool:
        return self._company.poll(wait, timeout, is_wall_time=True)


class Guest(Timekeeper):
    """Waits for the frozen thread to move the clock.

    That thread may be blocked where we can't see it, for instance on this one's socket. So a wait also ends when its
    length has passed in wall time, and the guest's own time then runs ahead of the clock.
    """

    def __init__(self, company: Company, runtime: Runtime, monotonic_origin: int) -> None:
        super().__init__(runtime.clock, monotonic_origin)
        self.loop: BaseEventLoop | None = None
        self.deadline = math.inf
        self._company = company
        self._runtime = runtime
        self._reached = 0

    @property
    def micros(self) -> int:
        return max(self.clock.micros, self._reached)

    @property
    def is_inside_cluster(self) -> bool:
        return self._runtime.is_working_here

    def before_pass(self, loop: BaseEventLoop, is_idle: bool) -> None:
        self.loop = loop

    def wait(self, wait: Wait, timeout: float | None) -> bool:
        deadline = self.deadline = math.inf if timeout is None else self.micros + micros_in(timeout)

        def is_over() -> bool:
            return self.clock.micros >= deadline or wait.is_ready()

        try:
            if not self._company.poll(replace(wait, is_ready=is_over), timeout, is_wall_time=False):
                self._reached = int(deadline)
        finally:
            self.deadline = math.inf
        return self.micros < deadline
