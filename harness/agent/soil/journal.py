"""The instructions that are still owed to a node, because they failed or the agent stopped before it reached them.

An evaluation always commits, so no later plan repeats what failed. The journal is what lets a node converge anyway.
It belongs to the node and outlasts the agent, like a file in its state folder.
"""

from collections.abc import Iterable
from typing import NamedTuple

from harness.agent.soil.allocation import Allocation, SystemPaths
from harness.agent.soil.instructions import (
    DEPLOY_COMMAND,
    DESTROY_COMMAND,
    ENABLE,
    CommandInstruction,
    DeleteUnitInstruction,
    DestroyBlobInstruction,
    EnableUnitInstruction,
    Instruction,
    UnitInstruction,
)
from harness.agent.soil.plan import Evaluation

_Subject = tuple[str, str]
_REBOOTED = "the node rebooted"


class Debt(NamedTuple):
    pod: str
    instruction: Instruction
    error: str | None  # `None` if it worked, but on a file that could not be written.


class Journal:
    __slots__ = ("committed", "debts")

    def __init__(self) -> None:
        self.debts: dict[_Subject, Debt] = {}
        self.committed: dict[str, Allocation | None] = {}
        """What each pod in debt should be. Its files can't tell, so recovery takes this in their place."""

    def owed_by(self, pod: str) -> list[Debt]:
        return sorted((debt for debt in self.debts.values() if debt.pod == pod), key=lambda it: str(it.instruction))

    def describe(self, pod: str) -> str:
        """Each of a pod's failed instructions, with its error."""
        return "; ".join(f"{it.instruction}: {it.error}" for it in self.owed_by(pod) if it.error is not None)

    def note_reboot(self, allocations: Iterable[Allocation], paths: SystemPaths) -> None:
        """Owe what a reboot has made necessary."""
        runtime = f"{paths.runtime}/"
        for pod, instruction, _ in list(self.debts.values()):
            # The boot has started a unit that was still to be deleted, and not one that was still to be enabled.
            is_local = not instruction.path.startswith(runtime)
            if is_local and isinstance(instruction, (DeleteUnitInstruction, EnableUnitInstruction)):
                phase, command = (DEPLOY_COMMAND, "start") if instruction.phase == ENABLE else (DESTROY_COMMAND, "stop")
                owed = CommandInstruction(phase, instruction.unit_file, command)
                self.debts.setdefault(_subject(owed), Debt(pod, owed, _REBOOTED))
        # Runtime pods have lost their units, so nothing would recover and remove their blobs.
        for allocation in allocations:
            if allocation.pod_unit.path.startswith(runtime):
                for instruction in Evaluation(allocation, None).plan:
                    if isinstance(instruction, DestroyBlobInstruction):
                        self.record(allocation.name, instruction, _REBOOTED)
                    elif isinstance(instruction, DeleteUnitInstruction):
                        self.debts.pop(_subject(instruction), None)
                        self._forgive_unit(instruction.unit_file.name)
                self.committed[allocation.name] = None

    def is_owed(self, instruction: Instruction) -> bool:
        debt = self.debts.get(_subject(instruction))
        return debt is not None and debt.instruction is instruction

    def record(self, pod: str, instruction: Instruction, error: str | None, *, is_retry: bool = False) -> None:
        """Note an outcome. It replaces whatever was owed on the same subject, by any pod."""
        subject = _subject(instruction)
        self.debts.pop(subject, None)
        if isinstance(instruction, DeleteUnitInstruction) and not is_retry:
            self._forgive_unit(instruction.unit_file.name)
        if error is not None or ("file", instruction.path) in self.debts:
            self.debts[subject] = Debt(pod, instruction, error)

    def forgive(self, instruction: Instruction) -> None:
        """Note a step that was taken outside any plan, so that no retry undoes it."""
        self.debts.pop(_subject(instruction), None)

    def _forgive_unit(self, name: str) -> None:
        self.debts.pop(("enablement", name), None)
        command = self.debts.get(("command", name))
        # A process can still be stopped when its file is gone, and nothing else can be done to it.
        if command is not None and command.instruction.action != "stop":
            del self.debts["command", name]


def _subject(instruction: Instruction) -> _Subject:
    if isinstance(instruction, CommandInstruction):
        return "command", instruction.unit_file.name
    if isinstance(instruction, UnitInstruction) and instruction.phase == ENABLE:
        return "enablement", instruction.unit_file.name
    return "file", instruction.path
