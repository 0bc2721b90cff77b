"""The steps of a plan. Each does one thing to systemd or to a file."""

from abc import ABC, abstractmethod

from harness.agent.soil.allocation import Blob, UnitFile
from harness.agent.soil.files import FakeFiles
from harness.agent.soil.systemd import FakeSystemd, Job

DESTROY_COMMAND, DELETE_UNIT, WRITE, ENABLE, DEPLOY_COMMAND, DELETE_BLOB = range(6)


class Instruction(ABC):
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
    __slots__ = ("path", "unit_file")

    def __init__(self, unit_file: UnitFile) -> None:
        self.unit_file = unit_file
        self.path = unit_file.path


class CommandInstruction(UnitInstruction):
    __slots__ = ("action", "phase")

    def __init__(self, phase: int, unit_file: UnitFile, command: str) -> None:
        self.unit_file = unit_file
        self.path = unit_file.path
        self.phase = phase
        self.action = command

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> Job | None:
        return systemd.run(self.action, self.unit_file.name)


class WriteUnitInstruction(UnitInstruction):
    __slots__ = ()
    phase, action = WRITE, "write-unit"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        files.write(self.unit_file)
        systemd.reload(self.unit_file.name, files)


class DeleteUnitInstruction(UnitInstruction):
    __slots__ = ()
    phase, action = DELETE_UNIT, "delete-unit"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        name = self.unit_file.name
        unit = systemd.units.get(name)
        # A late retry must not disable the unit of the same name in the other folder.
        if unit is not None and unit.enabled == ("runtime" if _is_runtime(self.path, systemd) else "permanent"):
            systemd.disable(name)
        files.remove(self.path)
        systemd.reload(name, files)


class EnableUnitInstruction(UnitInstruction):
    __slots__ = ()
    phase, action = ENABLE, "enable-unit"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        systemd.enable(self.unit_file.name, _is_runtime(self.path, systemd))


class DisableUnitInstruction(UnitInstruction):
    __slots__ = ()
    phase, action = ENABLE, "disable-unit"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        systemd.disable(self.unit_file.name)


class BlobInstruction(Instruction):
    __slots__ = ("blob", "path", "phase")

    def __init__(self, phase: int, blob: Blob) -> None:
        self.phase = phase
        self.blob = blob
        self.path = blob.path


class WriteBlobInstruction(BlobInstruction):
    __slots__ = ()
    action = "write-blob"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        files.write(self.blob)


class DestroyBlobInstruction(BlobInstruction):
    __slots__ = ()
    action = "delete-blob"

    def execute(self, systemd: FakeSystemd, files: FakeFiles) -> None:
        files.remove(self.path)


def _is_runtime(path: str, systemd: FakeSystemd) -> bool:
    return path.rpartition("/")[0] == systemd.paths.runtime
