"""A systemd that keeps the state of units and runs no process."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import fnmatchcase

from harness.agent.soil.allocation import DEFAULT_PATHS
from harness.agent.soil.files import FakeFiles, NodeError
from harness.agent.soil.manifest import COMMANDS
from harness.core.errors import Failure, suggestion


class Unit:
    """One unit: whether it runs, and how often it was started and reloaded."""

    __slots__ = ("active", "enabled", "name", "path", "reloads", "starts")

    def __init__(self, name: str, path: str | None) -> None:
        self.name = name
        self.path = path  # `None` if its file went while it was running.
        self.active = False
        self.enabled = ""  # Or "runtime", which a reboot forgets, or "permanent".
        self.starts = 0
        self.reloads = 0

    def __repr__(self) -> str:
        return f"<Unit {self.name} {'active' if self.active else 'inactive'}>"


class Job:
    """A command that systemd has not carried out yet."""

    __slots__ = ("command", "on_done", "unit")

    def __init__(self, unit: str, command: str) -> None:
        self.unit = unit
        self.command = command
        self.on_done: Callable[[Failure | None], None] | None = None


class FakeSystemd:
    """One node's units. Their jobs finish at once, unless `hold` keeps them waiting."""

    __slots__ = ("_held", "jobs", "paths", "units")

    def __init__(self) -> None:
        self.paths = DEFAULT_PATHS  # An evaluator puts its own here.
        self.units: dict[str, Unit] = {}
        self.jobs: tuple[Job, ...] = ()
        self._held: tuple[str, ...] = ()

    def hold(self, glob: str) -> None:
        """Keep the jobs of matching units waiting, until `release` is called with the same glob."""
        self._held += (glob,)

    def release(self, glob: str, error: str | None = None) -> None:
        """End a `hold`, and finish the jobs that it kept waiting: all with `error`, if that is given."""
        if glob not in self._held:
            raise ValueError(f"nothing is held under {glob!r}{suggestion(glob, self._held)}")
        self._held = tuple(other for other in self._held if other != glob)
        due = [job for job in self.jobs if not self._is_held(job.unit)]
        self.jobs = tuple(job for job in self.jobs if job not in due)
        # All take effect before any is reported, so that the next phase of one pod can't overtake another's job.
        outcomes = [NodeError(error) if error is not None else self._try(job) for job in due]
        for job, outcome in zip(due, outcomes, strict=True):
            if job.on_done is not None:
                job.on_done(outcome)

    def reload(self, name: str, files: FakeFiles) -> None:
        """Notice that a unit's file has come or gone. The local folder overrides the runtime one."""
        path: str | None = f"{self.paths.local}/{name}"
        if path not in files and (path := f"{self.paths.runtime}/{name}") not in files:
            path = None
        unit = self.units.get(name)
        if unit is not None:
            unit.path = path
            self._forget_if_gone(unit)
        elif path is not None:
            self.units[name] = Unit(name, path)

    def enable(self, name: str, runtime: bool) -> None:
        self._loaded(name).enabled = "runtime" if runtime else "permanent"

    def disable(self, name: str) -> None:
        if name in self.units:
            self.units[name].enabled = ""

    def run(self, command: str, name: str) -> Job | None:
        """Run a command. Returns a job if the command has to wait."""
        if command not in COMMANDS:
            raise ValueError(f"unknown systemd command {command!r}{suggestion(command, COMMANDS)}")
        if self._held and self._is_held(name):
            self.jobs += (Job(name, command),)
            return self.jobs[-1]
        self._apply(command, name)
        return None

    def exited(self, name: str) -> None:
        """A unit's process ended, by itself or by a kill."""
        unit = self.units.get(name)
        if unit is not None:
            unit.active = False
            self._forget_if_gone(unit)

    def boot(self, files: FakeFiles) -> None:
        """Lose the runtime folder and all processes, then start the units that are enabled for good."""
        self.jobs = ()
        for path in [path for path in files if path.startswith(f"{self.paths.runtime}/")]:
            del files[path]
        for unit in list(self.units.values()):
            unit.active = False
            self.reload(unit.name, files)
            if unit.enabled == "runtime":
                unit.enabled = ""
            elif unit.enabled and unit.path is not None:
                self._apply("start", unit.name)

    def _is_held(self, name: str) -> bool:
        return any(fnmatchcase(name, glob) for glob in self._held)

    def _try(self, job: Job) -> NodeError | None:
        try:
            self._apply(job.command, job.unit)
        except NodeError as error:
            return error
        return None

    def _apply(self, command: str, name: str) -> None:
        if command == "stop":
            self.exited(name)
            return
        unit = self._loaded(name)
        if unit.active and command.startswith("reload"):
            unit.reloads += 1
        elif command == "reload":
            raise NodeError(f"unit {name} cannot be reloaded, as it is not active")
        elif command != "start" if unit.active else "try-" not in command:
            unit.active = True
            unit.starts += 1

    def _loaded(self, name: str) -> Unit:
        unit = self.units.get(name)
        if unit is None or unit.path is None:
            raise NodeError(f"unit {name} not found")
        return unit

    def _forget_if_gone(self, unit: Unit) -> None:
        if unit.path is None and not unit.active:
            del self.units[unit.name]
