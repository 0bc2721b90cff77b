"""`Program`: what `cluster.start` returns."""

from __future__ import annotations

import asyncio
import glob
import signal
import threading
import traceback
from collections.abc import Callable
from typing import Any

from harness.core.clock import MICROS, Duration, format_duration, seconds
from harness.core.log import Actions
from harness.core.loop import Interrupted, Timer
from harness.core.virtual_time.stacks import module_of
from harness.core.workqueue import Backoff
from harness.programs.connection import Link
from harness.programs.process import Process
from harness.programs.turns import Turns

RESTART_BACKOFF = Backoff(10, 300)
_BACKOFF_RESET_SECONDS = 600


class Program:
    """A user's own code that runs as a component of the cluster, on its clock."""

    def __init__(
        self, name: str, function: Callable[[], Any], restarts: bool, turns: Turns, link: Link, earlier_lives: int = 0
    ) -> None:
        self._name = name
        self._function = function
        self._restarts = restarts
        self._turns = turns
        self._runtime = turns.runtime
        self._link = link
        link.peer.program = name
        self._is_death_excused: Callable[[], bool] = lambda: False
        self._lives = earlier_lives
        self._failures = 0
        self._next_start: Timer | None = None
        self._is_closed = False
        self._processes: list[Process] = []
        """The last is its present life. Any before it are killed, and have yet to unwind."""
        self._begin()

    @property
    def name(self) -> str:
        return self._name

    @property
    def is_running(self) -> bool:
        """False once it has returned, failed, or been stopped or killed, and while it waits to be restarted."""
        return not self._process.is_killed

    @property
    def result(self) -> Any:
        """What the function returned, or `None` until it has."""
        return self._process.result

    @property
    def actions(self) -> Actions:
        """Its requests so far, over all its lives."""
        log = self._runtime.log
        return Actions(log, log.entries).where(program=glob.escape(self._name))

    def stop(self) -> None:
        """Send it SIGTERM. With no handler for that, a coroutine is cancelled, and plain code gets `Stopped`.

        Clean-up that takes no time is done when this returns. The rest follows as the clock moves.
        """
        with self._runtime:
            self._cancel_restart()
            if self.is_running:
                self._note("stop")
                self._process.send_signal(signal.SIGTERM)
                self._let_it_react()

    def kill(self) -> None:
        """End it at once. It makes no more requests, not even in `finally`."""
        with self._runtime:
            self._cancel_restart()
            if self.is_running:
                self._note("kill")
                self._process.kill()
                self._let_it_react()

    def restart(self) -> None:
        """Kill it if it is running, and call the function anew at the next `settle`."""
        with self._runtime:
            if self._is_closed:
                raise RuntimeError(f'the program "{self._name}" can\'t be restarted: its cluster is closed')
            self.kill()
            self._begin()

    def disconnect(self) -> None:
        """Break its open streams, and fail its requests as if the server could not be reached."""
        with self._runtime:
            self._note("disconnect")
            self._link.peer.cut(self)

    def reconnect(self) -> None:
        """Let its requests through again."""
        with self._runtime:
            self._note("reconnect")
            self._link.peer.cuts.discard(self)

    def lag(self, duration: Duration, kind: str | None = None) -> None:
        """Have its watches, and its lists at `resourceVersion=0`, run that far behind. `lag(0)` ends that."""
        length, peer = seconds(duration), self._link.peer
        with self._runtime:
            found = None if kind is None else peer.kinds.named(kind)
            self._note("lag", format_duration(length) + ("" if found is None else f" for {found.kind}"))
            peer.set_lag(round(length * MICROS), found)

    def __repr__(self) -> str:
        return f'<Program "{self._name}" {"running" if self.is_running else "not running"}>'

    @property
    def _process(self) -> Process:
        return self._processes[-1]

    def _begin(self) -> None:
        self._lives += 1
        self._next_start = None
        self._began = self._runtime.clock.elapsed
        self._note("start")
        process = Process(
            self._name,
            self._function,
            seed=f"{self._runtime.seed}/{self._name}/{self._lives}",
            turns=self._turns,
            link=self._link,
            on_thread_failure=self._thread_failed,
            on_end=self._ended,
        )
        self._processes = [*(each for each in self._processes if not each.has_ended), process]

    def _take_down(self, length: float) -> None:
        """Kill it, and start it again after so many seconds. This may be inside a write, so it unwinds only later."""
        if not self.is_running:
            return
        if not self._process.is_stopping:
            self._next_start = self._runtime.loop.call_later(length, self._begin)
        self._note("kill")
        self._process.kill()

    def _let_it_react(self) -> None:
        if not self._runtime.loop.holds:  # Inside a reaction, its turn comes later in the same `settle`.
            self._process.run_alone()

    def _close(self) -> None:
        """Stop it, and kill what is left. Nobody asked for this clean-up, so its failure fails no test."""
        self._is_closed = True
        try:
            self.stop()
        finally:
            for process in self._processes:
                process.kill()
                process.run_alone()

    def _cancel_restart(self) -> None:
        if self._next_start is not None:
            self._next_start.cancel()

    def _thread_failed(self, thread: threading.Thread, error: BaseException) -> None:
        self._note("log", f'the thread "{thread.name}" failed: {with_traceback(error)}')
        if not self._is_survived(error):
            raise self._blamed(error, f'the thread "{thread.name}" of the program')

    def _ended(self, process: Process) -> None:
        error = process.error
        if error is None:
            if process.has_returned:
                self._note("exit")
            return
        self._note("crash", with_traceback(error))
        if not self._is_survived(error, is_excused=self._is_death_excused()):
            raise self._blamed(error, "the program")
        if process is self._process and not process.is_stopping and not self._is_closed:
            has_lasted = self._runtime.clock.elapsed - self._began >= _BACKOFF_RESET_SECONDS
            self._failures = 1 if has_lasted else self._failures + 1
            self._next_start = self._runtime.loop.call_later(RESTART_BACKOFF.delay(self._failures), self._begin)

    def _is_survived(self, error: BaseException, *, is_excused: bool = False) -> bool:
        """A failed `assert` is the test's business, and so is whatever `except Exception` would miss."""
        if self._is_closed or isinstance(error, Interrupted):
            return True
        restarts = self._restarts or is_excused
        return restarts and isinstance(error, (Exception, SystemExit)) and not isinstance(error, AssertionError)

    def _blamed(self, error: BaseException, what: str) -> BaseException:
        culprit = f'{what} "{self._name}" {self._runtime.log.circumstances}'
        if isinstance(error, (SystemExit, asyncio.CancelledError, StopIteration)):
            # Raised as they are, these would end the caller of `settle` in ways that don't look like failures.
            failure = RuntimeError(f"{error!r} ended {culprit}")
            failure.__cause__ = error
            return failure
        error.add_note(f"raised by {culprit}")
        return error

    def _note(self, event: str, text: str = "") -> None:
        self._runtime.log.note(self._name, event, text)


def with_traceback(error: BaseException) -> str:
    """From the first frame that is not the harness's way into the program."""
    frames = error.__traceback__
    while frames is not None and module_of(frames.tb_frame).startswith(f"{__package__}."):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
