"""The interface between a node's agent and whatever runs its containers.

The agent decides when a container starts and stops, counts probes against their thresholds, and writes the status.
A `ContainerRuntime` only makes processes, and a `Process` only says what it does: when it exits, when it answers
probes, and what it writes to its log.

All three are given with their moments, and a moment may lie in the future. A script states its whole life at its
start, so the agent sets one timer for the next change and never polls. A process that runs real code knows only its
past. It reports that it has no exit and that its last answer holds for ever, and calls `ContainerConfig.on_change`
whenever that stops being true. Neither kind may change what it has said about the past.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from harness.agent.moments import NEVER, Moment
from harness.model.frozen import Json
from harness.model.objects import Object

KILLED = 137
INTERRUPTED = 143

Window = tuple[Moment, Moment]
"""From the first moment, until just before the second."""
LogLine = tuple[Moment, str]
SourceReader = Callable[[str, str], Object | None]
"""Finds an object by kind and name in the pod's namespace, and notes that the pod depends on it."""


class Exit(NamedTuple):
    """How a process ends. Without a `reason`, the code decides between `Completed` and `Error`."""

    at: Moment
    code: int
    reason: str = ""
    message: str = ""


NO_EXIT = Exit(NEVER, 0)


class Answers(NamedTuple):
    """The windows, in order, in which a process passes its probes."""

    alive: tuple[Window, ...]
    """For startup and liveness probes."""
    ready: tuple[Window, ...]
    """For readiness probes. A container without one is ready from the first window on."""
    is_reported: bool = False
    """Its own code has said when it is ready, so a container without a probe is ready only within the windows."""


class ExecOutput(NamedTuple):
    """What a command that was run in a container wrote, and how it ended."""

    stdout: str
    stderr: str
    exit_code: int


class ContainerConfig(NamedTuple):
    """All that a runtime is told about one run of a container."""

    pod: Object
    spec: Json
    started_at: Moment
    runs_to_completion: bool
    """It is an init container, or does the work of a Job."""
    is_server: bool
    """It is meant to run until it is stopped, so that stopping is no failure."""
    files: Mapping[str, str]
    """The node's files, among them those of the pod's volumes."""
    read_source: SourceReader
    on_change: Callable[[], None]
    """Has the agent look at the process again. It only queues work, so it may be called from anywhere."""
    address: str
    """The pod's."""
    host_address: str


class Process(ABC):
    """What runs in a container, for one run."""

    __slots__ = ("exit",)

    def __init__(self) -> None:
        self.exit = NO_EXIT
        """Its end, as far as that is known."""

    @abstractmethod
    def start(self) -> None:
        """Begin to run. This is never called for a container whose start has failed."""

    @abstractmethod
    def stop(self, at: Moment) -> None:
        """It was sent SIGTERM at that moment, and may take its time to exit."""

    def kill(self, exit_: Exit) -> None:
        """It has no say: it ends so, unless it has ended earlier."""
        if exit_.at <= self.exit.at:
            self.exit = exit_

    @abstractmethod
    def probe(self) -> Answers:
        """When it passes its probes."""

    @abstractmethod
    def log(self, pod: Object) -> Sequence[LogLine]:
        """What it writes, in order. Lines that are due after its exit are never shown."""

    @property
    def rotated_lines(self) -> int:
        """How many of its earliest lines `log` no longer has."""
        return 0

    def follow(self, on_news: Callable[[], object]) -> None:  # noqa: B027
        """Call this once, at the next line or the exit that it has not stated in advance."""

    @abstractmethod
    def exec(self, command: Sequence[str], stdin: str | None) -> ExecOutput:
        """Run a command beside it, or raise `Unsupported`."""

    @abstractmethod
    def set_connected(self, is_connected: bool) -> None:
        """Its node has lost the network, or has it back."""


class ContainerRuntime(Protocol):
    """Makes the processes of one cluster's containers."""

    def create(self, config: ContainerConfig) -> Process:
        """A process that has yet to `start`."""

    def adopt(self, config: ContainerConfig) -> Process:
        """A process for a container that was running before the agent met it. It runs until it is stopped."""

    def inherit(self, process: Process, config: ContainerConfig) -> Process:
        """The counterpart, in this cluster, of a process in the cluster that it was forked from."""

    def can_adopt(self, process: Process) -> bool:
        """Whether `adopt` would give a fork as good a process as `inherit`, if nothing is due to happen to it."""
