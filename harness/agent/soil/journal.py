"""A node's outstanding instructions: those that failed, or that the agent stopped before reaching.

An evaluation always commits, so no later plan repeats what failed. The journal is what lets a node converge anyway.
It belongs to the node and outlasts the agent, like a file in its state folder.
"""

from __future__ import annotations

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
"""What an instruction acts on: `command` or `enablement` with a unit's name, or `file` with a path."""
_REBOOTED = "the node rebooted"


class Entry(NamedTuple):
    """An instruction that must be run again."""

    pod: str
    instruction: Instruction
    error: str | None  # `None` if it worked, but on a file that could not be written.


class Journal:
    """At most one entry for each file, and for each unit's command and enablement."""

    __slots__ = ("committed", "entries")

    def __init__(self) -> None:
        self.entries: dict[_Subject, Entry] = {}
        self.committed: dict[str, Allocation | None] = {}
        """What each pod with entries should be. Its files can't tell, so recovery takes this in their place."""

    def entries_of(self, pod: str) -> list[Entry]:
        """A pod's entries, in the order of a plan."""
        return sorted(
            (entry for entry in self.entries.values() if entry.pod == pod), key=lambda it: str(it.instruction)
        )

    def describe(self, pod: str) -> str:
        """Each of a pod's failed instructions, with its error."""
        return "; ".join(f"{it.instruction}: {it.error}" for it in self.entries_of(pod) if it.error is not None)

    def note_reboot(self, allocations: Iterable[Allocation], paths: SystemPaths) -> None:
        """Enter what a reboot has made necessary."""
        runtime = f"{paths.runtime}/"
        for pod, instruction, _ in list(self.entries.values()):
            # The boot has started a unit that was still to be deleted, and not one that was still to be enabled.
            is_local = not instruction.path.startswith(runtime)
            if is_local and isinstance(instruction, (DeleteUnitInstruction, EnableUnitInstruction)):
                if instruction.phase == ENABLE:
                    command = CommandInstruction(DEPLOY_COMMAND, instruction.unit_file, "start")
                else:
                    command = CommandInstruction(DESTROY_COMMAND, instruction.unit_file, "stop")
                self.entries.setdefault(_subject(command), Entry(pod, command, _REBOOTED))
        # Runtime pods have lost their units, so nothing would recover and remove their blobs.
        for allocation in allocations:
            if allocation.pod_unit.path.startswith(runtime):
                for instruction in Evaluation(allocation, None).plan:
                    if isinstance(instruction, DestroyBlobInstruction):
                        self.record(allocation.name, instruction, _REBOOTED)
                    elif isinstance(instruction, DeleteUnitInstruction):
                        self.entries.pop(_subject(instruction), None)
                        self._discard_unit(instruction.unit_file.name)
                self.committed[allocation.name] = None

    def is_outstanding(self, instruction: Instruction) -> bool:
        entry = self.entries.get(_subject(instruction))
        return entry is not None and entry.instruction is instruction

    def record(self, pod: str, instruction: Instruction, error: str | None, *, is_retry: bool = False) -> None:
        """Note an outcome. It replaces whatever was outstanding on the same subject, by any pod."""
        subject = _subject(instruction)
        self.entries.pop(subject, None)
        if isinstance(instruction, DeleteUnitInstruction) and not is_retry:
            self._discard_unit(instruction.unit_file.name)
        if error is not None or ("file", instruction.path) in self.entries:
            self.entries[subject] = Entry(pod, instruction, error)

    def discard(self, instruction: Instruction) -> None:
        """Note a step that was taken outside any plan, so that no retry undoes it."""
        self.entries.pop(_subject(instruction), None)

    def _discard_unit(self, name: str) -> None:
        self.entries.pop(("enablement", name), None)
        command = self.entries.get(("command", name))
        # A process can still be stopped when its file is gone, and nothing else can be done to it.
        if command is not None and command.instruction.action != "stop":
            del self.entries["command", name]


def _subject(instruction: Instruction) -> _Subject:
    if isinstance(instruction, CommandInstruction):
        return "command", instruction.unit_file.name
    if isinstance(instruction, UnitInstruction) and instruction.phase == ENABLE:
        return "enablement", instruction.unit_file.name
    return "file", instruction.path
