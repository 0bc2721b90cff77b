"""`Programs`: the component that runs a cluster's programs."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from harness.api import Api, User
from harness.core.clock import MICROS, format_duration
from harness.core.errors import Stuck
from harness.core.virtual_time import timekeeper
from harness.core.virtual_time.clocks import real_monotonic, real_sleep
from harness.core.virtual_time.stacks import stacks_of
from harness.core.virtual_time.stand_ins import STAND_INS
from harness.core.virtual_time.timekeeper import Wait, Waiter, observers
from harness.programs.connection import Link
from harness.programs.program import Program
from harness.programs.stand_ins import PROCESS_STAND_INS
from harness.programs.turns import Turns
from harness.transport import Gateway
from harness.transport.clients.capture import install_hooks
from harness.transport.rest.peers import Peer

_MOST_THREADS_SHOWN = 8


class Programs:
    """It starts with the first program. The standard library is patched from then until the cluster closes."""

    def start(self, api: Api, *, gateway: Gateway) -> None:
        self._runtime = runtime = api.runtime
        self._gateway = gateway
        self._programs: dict[str, Program] = {}
        self.turns = Turns(runtime, self._check_for_deadlocks)
        self.until_closed = ExitStack()
        gateway.capture_clients(unless_captured=True)  # Or a program would look for the user's own kubeconfig.
        install_hooks()
        runtime.hints.append(self._whereabouts)
        runtime.on_close(self._close)
        self.until_closed.enter_context(STAND_INS.installed())
        self.until_closed.enter_context(PROCESS_STAND_INS.installed())
        observers.append(self._observe)
        self.until_closed.callback(observers.remove, self._observe)

    def fork(self) -> None:
        """A thread can't be copied, so a fork has no programs."""

    def add(self, function: Callable[[], Any], name: str | None, user: User | None, restarts: bool) -> Program:
        if self._gateway.is_closed:
            raise RuntimeError("the cluster is closed")
        check_function(function, "start")
        if not isinstance(restarts, bool):
            raise TypeError(f"restarts= takes True or False, got {restarts!r}")
        name = self._free_name(_name_of(function)) if name is None else self._checked_name(name)
        self._programs[name] = Program(name, function, restarts, self.turns, self.link_for(user))
        return self._programs[name]

    @property
    def all(self) -> list[Program]:
        return list(self._programs.values())

    def link_for(self, user: User | None) -> Link:
        return Link(self._gateway, user)

    def enlist(self, program: Program) -> None:
        """Look after a container's program. An earlier run, as on a failed node, gives up the name to it."""
        if program.name in self._programs:
            self._programs[self._free_name(program.name)] = self._programs[program.name]
        self._programs[program.name] = program

    def remove(self, program: Program) -> None:
        self._programs = {name: other for name, other in self._programs.items() if other is not program}

    def crash(self, peer: Peer) -> None:
        """Kill a program and start it again, unless it was being stopped anyway."""
        program = self._behind(peer)
        if program._process.is_stopping:
            program.kill()
        else:
            program.restart()

    def take_down(self, peer: Peer, length: float) -> None:
        """As `crash`, but the next start comes only after so many seconds."""
        self._behind(peer)._take_down(length)

    def lives_of(self, peer: Peer) -> int:
        """How often a program has been started."""
        return self._behind(peer)._lives

    def excuse_deaths(self, peer: Peer, decide: Callable[[], bool]) -> None:
        """When an exception ends a program, ask `decide` whether to restart it as with `restarts=True`."""
        self._behind(peer)._is_death_excused = decide

    def _behind(self, peer: Peer) -> Program:
        return next(program for program in self._programs.values() if program._link.peer is peer)

    def _whereabouts(self) -> str:
        threads = [thread for program in self._programs.values() for thread in program._process.threads]
        stacks = stacks_of(threads[:_MOST_THREADS_SHOWN])
        return stacks and f"the programs wait here:\n{stacks}"

    def _free_name(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._programs:
            number += 1
            name = f"{wanted}-{number}"
        return name

    def _checked_name(self, name: str) -> str:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a program's name is text, got {name!r}")
        if name in self._programs:
            raise ValueError(f'there is a program named "{name}" already; give another name, or use its restart()')
        return name

    def _check_for_deadlocks(self) -> None:
        for program in self._programs.values():
            program._process.check_for_deadlock()

    def _observe(self) -> Waiter | None:
        runtime = self._runtime
        is_alone = runtime.is_own_thread(threading.current_thread()) and not runtime.has_company and not runtime.pace
        if is_alone and any(program.is_running for program in self._programs.values()):
            return _TestOutsideTheCluster()
        return None

    def _close(self) -> None:
        # In this order, each is closed whatever the others raise, and the patches go last.
        with self.until_closed, self._runtime.lock, ExitStack() as closing:
            for program in self._programs.values():
                closing.callback(program._close)


class _TestOutsideTheCluster:
    """The test's thread is about to block, and so can't run the only threads that could wake it."""

    @property
    def micros(self) -> int:
        return round(real_monotonic() * MICROS)

    def wait(self, wait: Wait, timeout: float | None) -> bool:
        patience = timekeeper.PATIENCE_SECONDS
        ends = real_monotonic() + (patience if timeout is None else timeout)
        while not wait.is_ready():
            left = ends - real_monotonic()
            if left <= 0 and timeout is not None:
                return False
            if left <= 0:
                raise Stuck(
                    f"the test has been blocked for {format_duration(patience)} of wall time, and its programs don't "
                    "run meanwhile. Wait for them with cluster.run_until, or inside cluster.freeze_time()"
                )
            real_sleep(min(left, 0.001))
        return True


def check_function(function: Any, taker: str) -> None:
    if inspect.iscoroutine(function):
        function.close()
        written = f"write start({function.__name__})" if taker == "start" else f"write {taker}{function.__name__}"
        raise TypeError(f"{taker} takes a function and calls it: {written}, or use a lambda")
    if not callable(function):
        raise TypeError(f"{taker} takes a function with no arguments, got {function!r}")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{_name_of(function)} is a generator function, so calling it would run none of its code")
    try:
        inspect.signature(function, follow_wrapped=False).bind()
    except TypeError as error:
        raise TypeError(
            f"{taker} calls {_name_of(function)} with no arguments, but it is {error}; use functools.partial"
        ) from None
    except ValueError:
        pass  # A built-in function may have no signature.


def _name_of(function: Any) -> str:
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")
