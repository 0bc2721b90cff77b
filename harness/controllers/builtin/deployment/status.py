"""A Deployment's status: its counts, its three conditions and the progress deadline."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from harness.controllers.framework.fields import generation, omit_empty, status_of
from harness.core.clock import Clock
from harness.model.conditions import condition_of, conditions_of
from harness.model.frozen import FrozenDict, Json
from harness.model.objects import Object
from harness.model.percentages import scaled

_NO_DEADLINE = 2**31 - 1
_COMPLETE, _TIMED_OUT, _PAUSED = "NewReplicaSetAvailable", "ProgressDeadlineExceeded", "DeploymentPaused"


def replicas(obj: Json) -> int:
    return int(obj["spec"].get("replicas", 1))


def fenceposts(deployment: Json) -> tuple[int, int]:
    """How many pods a rollout may add to the wanted number, and how many of that number may be unavailable."""
    strategy = deployment["spec"]["strategy"]
    wanted = replicas(deployment)
    if strategy["type"] != "RollingUpdate":
        return 0, 0
    surge = scaled(strategy["rollingUpdate"]["maxSurge"], wanted, round_up=True)
    unavailable = scaled(strategy["rollingUpdate"]["maxUnavailable"], wanted, round_up=False)
    return surge, min(unavailable if surge or unavailable else 1, wanted)


class DeploymentStatus:
    """A Deployment's status as it is being worked out."""

    def __init__(self, clock: Clock, deployment: Object) -> None:
        self._clock = clock
        self._deployment = deployment
        self._before = status_of(deployment)
        self._counts: dict[str, Any] = {**self._before}
        self._conditions = {condition["type"]: condition for condition in conditions_of(deployment)}
        self._deadline: int = deployment["spec"].get("progressDeadlineSeconds", _NO_DEADLINE)
        self.collisions: int = self._before.get("collisionCount", 0)

    @property
    def progressing(self) -> Json | None:
        return self._conditions.get("Progressing")

    @property
    def is_complete(self) -> bool:
        wanted = replicas(self._deployment)
        return all(self._counts.get(key, 0) == wanted for key in ("replicas", "updatedReplicas", "availableReplicas"))

    def result(self) -> Json:
        return self._counts | omit_empty(conditions=list(self._conditions.values()), collisionCount=self.collisions)

    def set_progressing(self, status: str, reason: str, message: str, *, renew: bool = False) -> None:
        if self._deadline != _NO_DEADLINE:
            self._set("Progressing", status, reason, message, renew=renew)

    def note_pause(self) -> None:
        """Record a pause or its end. The deadline does not run during a pause, and starts again after it."""
        if self._deployment["spec"].get("paused"):
            if self._reason != _TIMED_OUT:
                self.set_progressing("Unknown", _PAUSED, "Deployment is paused")
        elif self._reason == _PAUSED:
            self.set_progressing("Unknown", "DeploymentResumed", "Deployment is resumed")

    def count(self, sets: Sequence[Object], new: Object | None) -> None:
        statuses = [status_of(each) for each in sets]
        available = sum(status.get("availableReplicas", 0) for status in statuses)
        self._counts = omit_empty(
            observedGeneration=generation(self._deployment),
            replicas=sum(status.get("replicas", 0) for status in statuses),
            updatedReplicas=new and status_of(new).get("replicas"),
            readyReplicas=sum(status.get("readyReplicas", 0) for status in statuses),
            availableReplicas=available,
            unavailableReplicas=max(sum(map(replicas, sets)) - available, 0),
        )
        if available >= replicas(self._deployment) - fenceposts(self._deployment)[1]:
            self._set("Available", "True", "MinimumReplicasAvailable", "Deployment has minimum availability.")
        else:
            message = "Deployment does not have minimum availability."
            self._set("Available", "False", "MinimumReplicasUnavailable", message)

    def note_progress(self, sets: Sequence[Object], new: Object | None) -> float | None:
        """Set `Progressing` and `ReplicaFailure`. Returns the seconds until the deadline, if one runs."""
        self._copy_failure([new, *sets] if new else sets)
        if self._deadline == _NO_DEADLINE:
            self._conditions.pop("Progressing", None)
        if self._reason == _COMPLETE and not _outdated(self._counts):
            return None
        subject = f'ReplicaSet "{new.name}"' if new else f'Deployment "{self._deployment.name}"'
        if self.is_complete:
            self.set_progressing("True", _COMPLETE, f"{subject} has successfully progressed.")
        elif self._has_progressed():
            self.set_progressing("True", "ReplicaSetUpdated", f"{subject} is progressing.", renew=True)
        if self.progressing is None or self._reason in (_COMPLETE, _TIMED_OUT):
            return None
        left = self._deadline - self._clock.since(self.progressing.get("lastUpdateTime") or self._clock.timestamp)
        if left >= 0:
            return left + 1
        self.set_progressing("False", _TIMED_OUT, f"{subject} has timed out progressing.")
        return None

    @property
    def _reason(self) -> str | None:
        return self.progressing.get("reason") if self.progressing else None

    def _has_progressed(self) -> bool:
        now = self._counts
        before = self._before
        gains = ("updatedReplicas", "readyReplicas", "availableReplicas")
        return _outdated(now) < _outdated(before) or any(now.get(key, 0) > before.get(key, 0) for key in gains)

    def _copy_failure(self, sets: Sequence[Object]) -> None:
        for each in sets:
            if failure := condition_of(each, "ReplicaFailure"):
                self._set("ReplicaFailure", failure["status"], failure.get("reason", ""), failure.get("message", ""))
                return
        self._conditions.pop("ReplicaFailure", None)

    def _set(self, type_: str, status: str, reason: str, message: str, *, renew: bool = False) -> None:
        """Set a condition. One that changes moves to the end of the list."""
        old = self._conditions.get(type_)
        now = self._clock.timestamp
        since = now
        if old is not None:
            if old["status"] == status:
                if old.get("reason") == reason and not renew:
                    return
                since = old.get("lastTransitionTime", now)
            del self._conditions[type_]
        self._conditions[type_] = FrozenDict(
            type=type_, status=status, lastUpdateTime=now, lastTransitionTime=since, reason=reason, message=message
        )


def _outdated(counts: Json) -> int:
    return int(counts.get("replicas", 0) - counts.get("updatedReplicas", 0))
