"""The scheduling cycle: from a pod to its best nodes, or to why there is none. It stores nothing."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from harness.core.errors import Failure
from harness.core.status import SUCCESS, Code, Status
from harness.scheduler.cache.cache import Cache
from harness.scheduler.framework import Handle, NodeInfo, Nomination, PodInfo
from harness.scheduler.framework.diagnosis import Diagnosis
from harness.scheduler.profiles.profile import Hook
from harness.scheduler.scheduling.attempt import Attempt
from harness.scheduler.scheduling.filtering import Filtering
from harness.scheduler.scheduling.sampling import sample
from harness.scheduler.scheduling.scoring import Scores, score

NO_NODES = "no nodes available to schedule pods"


@dataclass(slots=True)
class CycleResult:
    """What a scheduling cycle found: the feasible nodes and their scores, or why there are none."""

    diagnosis: Diagnosis
    next_start: int = 0
    """Where the next pod's search starts, if nodes are sampled."""
    scores: Scores | None = None
    """`None` with fewer than two feasible nodes."""
    message: str | None = None
    """Why the pod fits nowhere."""
    nomination: Nomination | None = None


def decide(attempt: Attempt, cache: Cache, start: int, notes: dict[NodeInfo, Any] | None = None) -> CycleResult:
    """Filter and score the nodes for one pod. Raises `PluginError` if a plugin fails. See `Diagnosis` for `notes`."""
    was_deciding = cache.is_deciding
    cache.is_deciding = True
    try:
        return _decide(attempt, cache, start, notes)
    finally:
        cache.is_deciding = was_deciding


def _decide(attempt: Attempt, cache: Cache, start: int, notes: dict[NodeInfo, Any] | None) -> CycleResult:
    nodes = cache.table
    if not nodes.rows:
        attempt.begin("filter").conclude(Status.unschedulable(NO_NODES))
        return CycleResult(Diagnosis(nodes, nodes.everywhere), message=NO_NODES)
    filtering = Filtering(attempt, cache)
    diagnosis = filtering.run()
    outcome = CycleResult(diagnosis, start)
    if (percentage := attempt.profile.config.percentage) is not None:
        diagnosis.feasible, outcome.next_start = sample(nodes, diagnosis.feasible, percentage, start)
    count = diagnosis.count_feasible()
    if count > 1:
        outcome.scores = score(attempt, nodes, diagnosis.feasible, count)
    elif count == 0:
        diagnosis.retry = partial(filtering.retry, first=diagnosis)
        diagnosis.notes = notes
        outcome.nomination, status = _post_filter(attempt, diagnosis)
        outcome.message = f"{diagnosis.message} {status.message}".rstrip()
        del diagnosis.retry  # A cycle of references, and the collector is paused.
    return outcome


def _post_filter(attempt: Attempt, diagnosis: Diagnosis) -> tuple[Nomination | None, Status]:
    """The first plugin that succeeds or fails outright ends the point. The reasons of the others add up."""
    action = attempt.begin("post_filter")
    reasons: list[str] = []
    action.nodes = diagnosis.nodes.objects
    if chains := attempt.profile.chains(action.point):
        for name, status in attempt.reactors.run(action, chains):
            if status.code is not Code.UNSCHEDULABLE:
                action.conclude(status, name)
                return None, status
            reasons += status.reasons
    for hook in attempt.profile.hooks["post_filter"]:
        try:
            result = None if hook.plugin.idle else hook.call(attempt.pod, diagnosis)
        except Failure as failure:
            result = Status.error(failure)
        if isinstance(result, Nomination):
            _check_nomination(hook, result, attempt.handle)
            action.node = result.node
            action.outcome = result
            action.plugin = hook.name
            action.failed = False
            return result, SUCCESS
        status = Status.unschedulable() if result is None else hook.as_status(result)
        if status.code not in (Code.UNSCHEDULABLE, Code.SKIP):
            action.conclude(status, hook.name)
            return None, status
        reasons += status.reasons
    status = Status.unschedulable(*reasons)
    action.conclude(status)
    return None, status


def _check_nomination(hook: Hook, nomination: Nomination, handle: Handle) -> None:
    node, victims = nomination.node, nomination.victims
    if not isinstance(node, str) or handle.node(node) is None:
        raise hook.wrong_result(nomination, "a Nomination with the name of a node that exists")
    if not isinstance(victims, Collection) or not all(isinstance(victim, PodInfo) for victim in victims):
        raise hook.wrong_result(nomination, "a Nomination whose victims are a list of PodInfo, as in node.pods")
