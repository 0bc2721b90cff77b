"""Plans: the instructions that turn what is on a node (left) into what is wanted (right)."""

from __future__ import annotations

from harness.agent.soil.allocation import Allocation, Blob, UnitFile
from harness.agent.soil.instructions import (
    DELETE_BLOB,
    DEPLOY_COMMAND,
    DESTROY_COMMAND,
    WRITE,
    CommandInstruction,
    DeleteUnitInstruction,
    DestroyBlobInstruction,
    DisableUnitInstruction,
    EnableUnitInstruction,
    Instruction,
    WriteBlobInstruction,
    WriteUnitInstruction,
)


class Evaluation:
    """One change of one pod. `None` on the left creates the pod, and on the right removes it."""

    __slots__ = ("left", "name", "plan", "right")

    def __init__(self, left: Allocation | None, right: Allocation | None) -> None:
        named = right or left
        if named is None:
            raise ValueError("an Evaluation needs a left or a right allocation, and both are None")
        self.left = left
        self.right = right
        self.name = named.name
        self.plan = _plan(left, right)

    def explain(self) -> str:
        """The plan on one line."""
        return f"[{' '.join(map(str, self.plan))}]"

    def __str__(self) -> str:
        return f"{self.name}:{_marks(self.left)}->{_marks(self.right)}"

    def __repr__(self) -> str:
        return f"<Evaluation {self}>"


def _marks(allocation: Allocation | None) -> str:
    return "nil" if allocation is None else f"[{allocation.header.pod_mark:x}:{allocation.header.agent_mark:x}]"


def _plan(left: Allocation | None, right: Allocation | None) -> list[Instruction]:
    plan = plan_unit(left.pod_unit if left else None, right.pod_unit if right else None)
    old_units = {unit.name: unit for unit in left.units} if left else {}
    old_blobs = {blob.path: blob for blob in left.blobs} if left else {}
    if right is not None:
        for unit in right.units:
            plan += plan_unit(old_units.pop(unit.name, None), unit)
        for blob in right.blobs:
            plan += plan_blob(old_blobs.pop(blob.path, None), blob)
    for unit in old_units.values():
        plan += plan_unit(unit, None)
    for blob in old_blobs.values():
        plan += plan_blob(blob, None)
    plan.sort(key=Instruction.__str__)
    return plan


def plan_unit(left: UnitFile | None, right: UnitFile | None) -> list[Instruction]:
    """The instructions that create, update or remove one unit."""
    if right is None:
        return [] if left is None else [*_command(DESTROY_COMMAND, left, left.destroy), DeleteUnitInstruction(left)]
    if left is None:
        return _deploy(right, right.create)
    if left.path != right.path:
        return plan_unit(left, None) + plan_unit(None, right)
    if left.source != right.source:
        return _deploy(right, right.update)
    return [] if left.permanent == right.permanent else [_enablement(right)]


def plan_blob(left: Blob | None, right: Blob | None) -> list[Instruction]:
    """The instructions that write or remove one file."""
    if right is None:
        return [] if left is None or left.leave else [DestroyBlobInstruction(DELETE_BLOB, left)]
    if left is None or (left.source, left.permissions) != (right.source, right.permissions):
        return [WriteBlobInstruction(WRITE, right)]
    return []


def _deploy(unit: UnitFile, command: str) -> list[Instruction]:
    return [WriteUnitInstruction(unit), _enablement(unit), *_command(DEPLOY_COMMAND, unit, command)]


def _enablement(unit: UnitFile) -> Instruction:
    return EnableUnitInstruction(unit) if unit.permanent else DisableUnitInstruction(unit)


def _command(phase: int, unit: UnitFile, command: str) -> list[Instruction]:
    return [CommandInstruction(phase, unit, command)] if command else []
