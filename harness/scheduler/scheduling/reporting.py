"""What the scheduler writes when it can't bind a pod: its condition, an Event, and the victims of preemption."""

from __future__ import annotations

from contextlib import suppress

from harness.api import Api
from harness.core.errors import Failure, NotFound
from harness.core.status import Status
from harness.model.conditions import conditions_of, with_condition
from harness.model.frozen import EMPTY, Json, replace
from harness.model.objects import Object
from harness.scheduler.cache.cache import Cache
from harness.scheduler.framework import Nomination, PodInfo
from harness.scheduler.plugins.preemption import PREEMPTED
from harness.scheduler.scheduling.attempt import Attempt


def report_failure(attempt: Attempt, pod: Object, reason: str, message: str, nominated: str | None) -> None:
    """`nominated` is the node that is held for the pod from now on. Raises `Failure` if the write does."""
    attempt.profile.reporter.event_series(pod, "Warning", "FailedScheduling", message, action="Scheduling")
    condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
    _set_condition(attempt.handle.api, pod, condition, nominatedNodeName=nominated or None)


def make_room(attempt: Attempt, cache: Cache, nomination: Nomination) -> None:
    """Evict the victims, and free the node of lesser nominations. Raises `Failure` if a write does."""
    api = attempt.handle.api
    for victim in nomination.victims:
        with suppress(NotFound):
            _preempt(attempt, cache, victim, nomination.node)
    for other in attempt.handle.nominated_pods:
        if other.node_name == nomination.node and other.priority < attempt.pod.priority:
            with suppress(Failure):
                api.set_status(other.object, replace(other.object["status"], nominatedNodeName=None))


def _preempt(attempt: Attempt, cache: Cache, victim: PodInfo, node: str) -> None:
    api = attempt.handle.api
    if (waiting := cache.waiting.get(victim.key)) is not None:
        waiting.end("", Status.unschedulable("preempted"))
    elif victim.is_terminating:
        return
    else:
        message = f"{attempt.profile.name}: preempting to accommodate a higher priority pod"
        condition = {"type": "DisruptionTarget", "status": "True", "reason": PREEMPTED, "message": message}
        api.delete(_set_condition(api, api.get("Pod", victim.name, victim.namespace), condition))
    message = f"Preempted by pod {attempt.pod.uid} on node {node}"
    attempt.profile.reporter.event_series(victim.object, "Normal", "Preempted", message, action="Preempting")


def _set_condition(api: Api, pod: Object, condition: Json, **others: str | None) -> Object:
    condition = dict(condition)
    if generation := pod["metadata"].get("generation"):
        condition["observedGeneration"] = generation
    conditions = with_condition(conditions_of(pod), condition, api.clock.timestamp)
    return api.set_status(pod, replace(pod.get("status") or EMPTY, conditions=conditions, **others))
