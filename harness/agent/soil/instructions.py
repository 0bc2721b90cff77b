"""The steps of a plan. Each does one thing to systemd or to a file."""

from __future__ import annotations

from abc import ABC, abstractmethod

from harness.agent.soil.allocation import Blob, UnitFile
from harness.agent.soil.files import FakeFiles
from harness.agent.soil.systemd import FakeSystemd, Job

DESTROY_COMMAND, DELETE_UNIT, WRITE, ENABLE, DEPLOY_COMMAND, DELETE_BLOB = range(6)
"""The phases of a plan, in order."""


class Instruction(ABC):
    """One step of a plan. Steps run in the order of their phases."""

    __slots__ = ()
    phase: int
    action: str
    path: str

    @abstractmethod
    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> Job | None:
        """Carry the step out, or raise `NodeError`. A job is returned if the step is not over yet."""

    def __str__(self) -> str:
        return f"{self.phase}:{self.action}:{self.path}"

    def __repr__(self) -> str:
        return f"<{self}>"


class UnitInstruction(Instruction):
    """A step that concerns one unit."""

    __slots__ = ("path", "unit_file")

    def __init__(self, unit_file: UnitFile) -> None:
        self.unit_file = unit_file
        self.path = unit_file.path


class CommandInstruction(UnitInstruction):
    """Gives a unit a systemd command, such as `start`."""

    __slots__ = ("action", "phase")

    def __init__(self, phase: int, unit_file: UnitFile, command: str) -> None:
        self.unit_file = unit_file
        self.path = unit_file.path
        self.phase = phase
        self.action = command

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> Job | None:
        return systemd.run(self.action, self.unit_file.name)


class WriteUnitInstruction(UnitInstruction):
    """Writes a unit's file, and has systemd read it."""

    __slots__ = ()
    phase = WRITE
    action = "write-unit"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        files.write(self.unit_file)
        systemd.reload(self.unit_file.name, files)


class DeleteUnitInstruction(UnitInstruction):
    """Disables a unit and removes its file."""

    __slots__ = ()
    phase = DELETE_UNIT
    action = "delete-unit"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        name = self.unit_file.name
        unit = systemd.units.get(name)
        # A late retry must not disable the unit of the same name in the other folder.
        if unit is not None and unit.enabled == ("runtime" if _is_runtime(self.path, systemd) else "permanent"):
            systemd.disable(name)
        files.remove(self.path)
        systemd.reload(name, files)


class EnableUnitInstruction(UnitInstruction):
    """Has a unit start at boot."""

    __slots__ = ()
    phase = ENABLE
    action = "enable-unit"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        systemd.enable(self.unit_file.name, _is_runtime(self.path, systemd))


class DisableUnitInstruction(UnitInstruction):
    """Keeps a unit from starting at boot."""

    __slots__ = ()
    phase = ENABLE
    action = "disable-unit"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        systemd.disable(self.unit_file.name)


class BlobInstruction(Instruction):
    """A step that concerns one plain file."""

    __slots__ = ("blob", "path", "phase")

    def __init__(self, phase: int, blob: Blob) -> None:
        self.phase = phase
        self.blob = blob
        self.path = blob.path


class WriteBlobInstruction(BlobInstruction):
    """Writes a file."""

    __slots__ = ()
    action = "write-blob"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        files.write(self.blob)


class DestroyBlobInstruction(BlobInstruction):
    """Removes a file."""

    __slots__ = ()
    action = "delete-blob"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        files.remove(self.path)


def _is_runtime(path: str, systemd: FakeSystemd) -> bool:
    return path.rpartition("/")[0] == systemd.paths.runtime
