"""The runtime that runs nothing: each process does what the script of its image says, and knows that from its start."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from harness.agent.moments import NEVER, Moment
from harness.agent.runtime.images import Images, ImageScript
from harness.agent.runtime.interface import INTERRUPTED, Answers, ContainerConfig, ExecOutput, Exit, LogLine, Process
from harness.core.errors import Unsupported
from harness.model.objects import Object


class ScriptedProcess(Process):
    """One run of an image's script."""

    __slots__ = ("_answers", "_has_started", "_is_server", "_lines", "_started_at", "image", "images", "script")

    def __init__(self, images: Images, config: ContainerConfig, *, is_adopted: bool = False) -> None:
        super().__init__()
        self.images = images
        self.image: str = config.spec.get("image", "")
        self.script = images.script_for(self.image)
        self._started_at = config.started_at
        self._is_server = config.is_server
        self._has_started = is_adopted
        self._lines: list[LogLine] | None = None
        if is_adopted:
            windows = ((config.started_at, NEVER),)
        else:
            windows = ((config.started_at + self.script.ready_after, config.started_at + self.script.hangs_after),)
            self.exit = _planned_exit(self.script, config)
        self._answers = Answers(windows, windows)

    def stand_in_for(self, process: Process, pod: Object) -> None:
        """Stay as another kind of process is now."""
        self._answers = process.probe()
        self._lines = list(process.log(pod))
        self.kill(process.exit)

    def start(self) -> None:
        self._has_started = True

    def stop(self, at: Moment) -> None:
        # A server that is told to stop exits cleanly. Work that is cut short must not count as done.
        code = 0 if self._is_server else INTERRUPTED
        self.kill(Exit(at + self.images.script_for(self.image).stops_in, code))

    def probe(self) -> Answers:
        return self._answers

    def log(self, pod: Object) -> Sequence[LogLine]:
        if not self._has_started:
            return ()
        if self._lines is None:
            self._lines = [(self._started_at + delay, text) for delay, text in self.script.lines(pod)]
        return self._lines

    def exec(self, command: Sequence[str], stdin: str | None) -> ExecOutput:
        raise Unsupported(
            f"nothing runs in a container, so say what {list(command)} does: "
            'cluster.react("api.exec", returns=ExecResult("output", exit_code=0))'
        )

    def set_connected(self, is_connected: bool) -> None:
        """A script makes no requests, so it does not notice."""


class ScriptedRuntime:
    """A `ContainerRuntime` over the scripts of `cluster.image`."""

    def __init__(self, images: Images) -> None:
        self._images = images

    def create(self, config: ContainerConfig) -> Process:
        return ScriptedProcess(self._images, config)

    def adopt(self, config: ContainerConfig) -> Process:
        return ScriptedProcess(self._images, config, is_adopted=True)

    def inherit(self, process: Process, config: ContainerConfig) -> Process:
        if not isinstance(process, ScriptedProcess):  # Only a script can be copied.
            adopted = ScriptedProcess(self._images, config, is_adopted=True)
            adopted.stand_in_for(process, config.pod)
            return adopted
        inherited = copy.copy(process)
        inherited.images = self._images
        return inherited

    def can_adopt(self, process: Process) -> bool:
        return isinstance(process, ScriptedProcess) and process.script is self._images.script_for(process.image)


def _planned_exit(script: ImageScript, config: ContainerConfig) -> Exit:
    length = script.runs_for
    if length is None:
        length = 0 if config.runs_to_completion else NEVER
    return Exit(config.started_at + length, script.exit_code, "OOMKilled" if script.oom else "")
