"""What a pod's failure means to its Job: the pod failure policy, and the wait before a replacement."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from harness.controllers.framework.fields import status_of
from harness.core.clock import Clock
from harness.core.workqueue import Backoff
from harness.model import pods
from harness.model.conditions import condition_of, conditions_of
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object, full_name, is_terminating

POD_BACKOFF = Backoff(10, 600)


class PolicyMatch(NamedTuple):
    """What the pod failure policy says about one failed pod."""

    action: str
    """`Count`, `Ignore`, `FailIndex` or `FailJob`."""
    message: str = ""


def waits_for_termination(job: Json) -> bool:
    """Whether a terminating pod is replaced only when it has ended."""
    return job["spec"].get("podReplacementPolicy") == "Failed" or "podFailurePolicy" in job["spec"]


def has_failed(job: Json, pod: Object) -> bool:
    if pods.is_finished(pod):
        return pods.phase(pod) == "Failed"
    return is_terminating(pod) and not waits_for_termination(job)


def container_statuses(pod: Object) -> list[Json]:
    status = status_of(pod)
    return [*(status.get("containerStatuses") or ()), *(status.get("initContainerStatuses") or ())]


def match_policy(job: Json, pod: Object) -> PolicyMatch:
    """What the first matching rule of the pod failure policy says about a failed pod."""
    for position, rule in enumerate(dig(job, ("spec", "podFailurePolicy", "rules")) or ()):
        if cause := _exit_code_cause(rule, pod) or _condition_cause(rule, pod):
            return PolicyMatch(rule["action"], f"{cause} matching {rule['action']} rule at index {position}")
    return PolicyMatch("Count")


def _exit_code_cause(rule: Json, pod: Object) -> str | None:
    wanted = rule.get("onExitCodes")
    if not wanted:
        return None
    for status in container_statuses(pod):
        code = dig(status, ("state", "terminated", "exitCode"))
        is_named = wanted.get("containerName", status["name"]) == status["name"]
        if code and is_named and (code in wanted["values"]) == (wanted["operator"] == "In"):
            return f"Container {status['name']} for pod {full_name(pod)} failed with exit code {code}"
    return None


def _condition_cause(rule: Json, pod: Object) -> str | None:
    patterns = [(each["type"], each.get("status", "True")) for each in rule.get("onPodConditions") or ()]
    for condition in conditions_of(pod):
        if (condition["type"], condition["status"]) in patterns:
            return f"Pod {full_name(pod)} has condition {condition['type']}"
    return None


def end_time(clock: Clock, pod: Object) -> float:
    """When a pod ended, in the clock's elapsed seconds, by the best evidence that it carries."""
    metadata = pod["metadata"]
    ready = condition_of(pod, "Ready") or EMPTY
    ends = [
        dig(status, ("state", "terminated", "finishedAt")) for status in status_of(pod).get("containerStatuses") or ()
    ]
    if ends and all(ends):
        age = clock.since(max(ends))
    elif ready.get("status") == "False" and ready.get("lastTransitionTime"):
        age = clock.since(ready["lastTransitionTime"])
    elif is_terminating(pod):
        age = clock.since(metadata["deletionTimestamp"]) + metadata.get("deletionGracePeriodSeconds", 0)
    else:
        age = clock.since(metadata.get("creationTimestamp") or clock.timestamp)
    return clock.elapsed - max(age, 0)


@dataclass(frozen=True, slots=True)
class BackoffRecord:
    """The failures since the last success."""

    failures: int = 0
    last: float = 0

    def after(self, clock: Clock, succeeded: Iterable[Object], failed: Iterable[Object]) -> BackoffRecord:
        record = self
        ends = [(end_time(clock, pod), False) for pod in failed] + [(end_time(clock, pod), True) for pod in succeeded]
        for time, is_success in sorted(ends):
            record = BackoffRecord() if is_success else BackoffRecord(record.failures + 1, time)
        return record

    def wait(self, clock: Clock) -> float:
        """Seconds until the next pod may be made."""
        return max(round(self.last + POD_BACKOFF.delay(self.failures) - clock.elapsed, 6), 0) if self.failures else 0
