"""`Copies`: actions that are made only if somebody reads them.

Most of a pod's actions say no more than that a point went as it did for the pod before, and most tests never look.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from harness.core.action import Action


@dataclass(slots=True)
class Copies:
    """Stands in the log for actions like the `originals`, but about another object and node."""

    originals: Sequence[Action]
    object: Any
    node: str | None
    time: datetime
    index: int
    """That of the first."""

    def action_at(self, index: int) -> Action:
        original = self.originals[index - self.index]
        action = Action.about(
            original.point,
            original.actor,
            self.object,
            node=self.node,
            nodes=original.nodes,
            handle=original.handle,
            plugin=original.plugin,
            outcome=original.outcome,
            failed=original.failed,
        )
        action.time = self.time
        action.index = index
        return action
