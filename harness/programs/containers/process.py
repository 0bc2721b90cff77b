"""`CodeProcess`: one run of a container whose image runs code, between the node's agent and a program."""

from __future__ import annotations

import signal
import threading
from collections.abc import Callable, Sequence
from typing import Any

from harness.agent.moments import NEVER, Moment
from harness.agent.runtime import interface
from harness.agent.runtime.images import ImageScript
from harness.agent.runtime.interface import INTERRUPTED, KILLED, Answers, ContainerConfig, ExecOutput, Exit, LogLine
from harness.core.errors import Unsupported
from harness.model.objects import Object
from harness.programs.component import Programs
from harness.programs.connection import Link
from harness.programs.containers.container import Container, running
from harness.programs.containers.interpreter import Interpreter
from harness.programs.containers.output import Output
from harness.programs.containers.storage import termination_log
from harness.programs.private_state import Singleton
from harness.programs.process import Process
from harness.programs.program import Program, with_traceback
from harness.programs.turns import Turns
from harness.transport.clients.environment import PACKAGES

_LONGEST_MESSAGE = 4096


class CodeProcess(interface.Process):
    """It answers its readiness probe once it has come to rest, so that one which fails at once is never ready."""

    def __init__(
        self,
        config: ContainerConfig,
        script: ImageScript,
        output: Output,
        now: Callable[[], Moment],
        launch: Callable[[CodeProcess], ContainerProgram],
    ) -> None:
        super().__init__()
        self.config = config
        self.output = output
        self._now = now
        self._launch = launch
        self._program: ContainerProgram | None = None
        self._alive = (config.started_at + script.ready_after, config.started_at + script.hangs_after)
        self._ready: list[interface.Window] = []
        self._has_reported = False

    def start(self) -> None:
        self._program = self._launch(self)

    def stop(self, at: Moment) -> None:
        if self._program is not None:
            self._program.stop()

    def kill(self, exit_: Exit) -> None:
        self.output.close()
        super().kill(exit_)
        if self._program is not None:
            self._program.kill_without_waiting()

    def probe(self) -> Answers:
        up, down = self._alive
        ready = [(max(first, up), min(end, down)) for first, end in self._ready]
        return Answers((self._alive,), tuple((first, end) for first, end in ready if first < end), self._has_reported)

    def log(self, pod: Object) -> Sequence[LogLine]:
        return self.output.lines

    @property
    def rotated_lines(self) -> int:
        return self.output.rotated

    def follow(self, on_news: Callable[[], object]) -> None:
        if on_news not in self.output.followers:
            self.output.followers.append(on_news)

    def exec(self, command: Sequence[str], stdin: str | None) -> ExecOutput:
        raise Unsupported(
            f"a container runs only its function, so say what {list(command)} does: "
            'cluster.react("api.exec", returns=ExecResult("output", exit_code=0))'
        )

    def set_connected(self, is_connected: bool) -> None:
        if self._program is not None and is_connected:
            self._program.reconnect()
        elif self._program is not None:
            self._program.disconnect()

    def report_ready(self, is_ready: bool) -> None:
        self._has_reported = True
        self._set_ready(is_ready)

    def come_to_rest(self) -> None:
        """It has done all that it could at the moment of its start."""
        if not self._has_reported:
            self._set_ready(True)

    def end(self, code: int, container: Container) -> None:
        """Its program is over, whether or not the agent has killed it."""
        self.output.close()
        if self.exit.at == NEVER:
            message = container.files[termination_log(self.config)]
            self.exit = Exit(self._now(), code, message=message[-_LONGEST_MESSAGE:])
            self.config.on_change()
        container.mounts.discard()

    def _set_ready(self, is_ready: bool) -> None:
        now = self._now()
        was_ready = bool(self._ready) and self._ready[-1][1] > now
        if self.exit.at != NEVER or not (is_ready or was_ready):
            return
        since = self._ready.pop()[0] if was_ready else now
        if is_ready:
            self._ready.append((since, NEVER))
        elif "readinessProbe" in self.config.spec and since < now:
            self._ready.append((since, now + 1))  # A probe of this very moment may have passed already.
        else:
            self._ready.append((since, now))
        self.config.on_change()


class ContainerProgram(Program):
    """A program with one life. The node's agent makes the next, as the pod's restart policy says."""

    def __init__(
        self,
        name: str,
        function: Callable[[], Any],
        turns: Turns,
        link: Link,
        *,
        container: Container,
        earlier_runs: int,
        programs: Programs,
        on_exit: Callable[[int], None],
    ) -> None:
        self._container = container
        self._programs = programs
        self._on_exit = on_exit
        self._entrypoint = function
        super().__init__(name, self._main, True, turns, link, earlier_lives=earlier_runs)
        running[self._process] = container

    def restart(self) -> None:
        self.kill()

    def kill_without_waiting(self) -> None:
        """As `kill`, but its threads unwind only when the cluster next settles."""
        if self.is_running:
            self._note("kill")
            self._process.kill()

    def _take_down(self, length: float) -> None:
        self.kill_without_waiting()

    def _main(self) -> Any:
        self._process.state.add(Interpreter(self._container, getattr(self._entrypoint, "__name__", "")))
        for package in PACKAGES:  # Or the last container to log in would have all others use its token.
            self._process.state.add(Singleton(f"{package}.client.configuration", "Configuration", "_default", _none))
            self._process.state.add(Singleton(f"{package}.client.api_client", "ApiClient", "_default", _none))
        return self._entrypoint()

    def _thread_failed(self, thread: threading.Thread, error: BaseException) -> None:
        self._container.output.add_text(f"Exception in thread {thread.name}:\n{with_traceback(error)}")
        super()._thread_failed(thread, error)

    def _ended(self, process: Process) -> None:
        del running[process]
        self._programs.remove(self)
        error = process.error
        code = _exit_code(process)
        if isinstance(error, SystemExit):
            if not isinstance(error.code, int):
                self._container.output.add_text(str(error.code))
        elif error is not None:
            self._container.output.add_text(with_traceback(error))
        self._on_exit(code)
        if error is not None and not isinstance(error, SystemExit):
            self._note("crash", with_traceback(error))
            if not self._is_survived(error):
                raise self._blamed(error, "the container")
        elif process.ending is not None or process.has_returned:
            self._note("exit", f"with {code}")


def _none() -> None:
    return None


def _exit_code(process: Process) -> int:
    """As a console script's: a whole number that the function returns counts as `sys.exit` of it."""
    ending = process.ending
    if isinstance(ending, SystemExit):
        return (ending.code or 0) % 256 if isinstance(ending.code, (int, type(None))) else 1
    if process.error is not None:
        return 1
    if ending is not None:
        return INTERRUPTED
    if not process.has_returned:
        return INTERRUPTED if process.is_stopping and signal.SIGTERM not in process.signal_handlers else KILLED
    return process.result % 256 if type(process.result) is int else 0
