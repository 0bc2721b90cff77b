"""`Choice`: why the other nodes did not get a pod, kept for the timeline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.core.status import Status
from harness.model.objects import Object
from harness.scheduler.framework.diagnosis import Diagnosis
from harness.scheduler.scheduling.scoring import Scores, Subset


class Choice(NamedTuple):
    """The node that a scheduling cycle chose. It holds nothing that the next cycle changes, and a bit for each node."""

    pod: Object
    node: str
    feasible: int
    refusals: list[tuple[str, Status, Sequence[Object]]]
    """Each plugin that refused nodes, what it said, and those nodes."""
    scores: dict[str, int] | None
    runner_up: tuple[str, dict[str, int]] | None
    """The best of the other nodes, and its scores."""


def choice_of(pod: Object, row: int, diagnosis: Diagnosis, scores: Scores | None) -> Choice:
    nodes = diagnosis.nodes
    feasible = diagnosis.count_feasible()
    refusals: list[tuple[str, Status, Sequence[Object]]] = []
    if feasible < len(nodes.rows):
        for plugin, mask, status in diagnosis.refusals():
            refusals.append((plugin, status, Subset(nodes.objects, mask, int(np.count_nonzero(mask)))))
    if scores is None:
        return Choice(pod, nodes.rows[row].name, feasible, refusals, None, None)
    runner_up = (nodes.rows[scores.runner_up].name, scores.of(scores.runner_up))
    return Choice(pod, nodes.rows[row].name, feasible, refusals, scores.action.outcome, runner_up)
