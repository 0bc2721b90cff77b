"""Resizing a Deployment. In the middle of a rollout, each ReplicaSet gets its share of the change."""

from __future__ import annotations

import math

from harness.controllers.builtin.deployment.rollout import DESIRED, MAXIMUM, Rollout, number_in
from harness.controllers.builtin.deployment.status import replicas
from harness.controllers.framework.fields import status_of
from harness.model.objects import Object


def is_resized(rollout: Rollout) -> bool:
    return any(number_in(each, DESIRED) not in (None, rollout.wanted) for each in rollout.active)


def resize(rollout: Rollout) -> None:
    active = rollout.active
    if len(active) <= 1:
        if (latest := _active_or_latest(rollout)) is not None:
            rollout.scale(latest, rollout.wanted)
    elif _is_saturated(rollout):
        for each in filter(replicas, rollout.old):
            rollout.scale(each, 0)
    elif rollout.deployment["spec"]["strategy"]["type"] == "RollingUpdate":
        _resize_in_proportion(rollout, active)


def _active_or_latest(rollout: Rollout) -> Object | None:
    if rollout.active:
        return rollout.active[0]
    if rollout.new is not None:
        return rollout.new
    return rollout.sets[-1] if rollout.sets else None


def _is_saturated(rollout: Rollout) -> bool:
    new = rollout.new
    return new is not None and (
        rollout.wanted == replicas(new) == number_in(new, DESIRED) == status_of(new).get("availableReplicas", 0)
    )


def _resize_in_proportion(rollout: Rollout, active: list[Object]) -> None:
    allowed = rollout.wanted + rollout.surge if rollout.wanted else 0
    remaining = allowed - sum(map(replicas, active))
    is_growing = remaining > 0
    # The largest first. Among equals, the newer grows first and the older shrinks first.
    ordered = sorted(reversed(active) if is_growing else active, key=replicas, reverse=True)
    sizes = []
    for each in ordered:
        share = _share(rollout, each, allowed) if remaining else 0
        share = min(share, remaining) if is_growing else max(share, remaining)
        sizes.append(replicas(each) + share)
        remaining -= share
    sizes[0] = max(sizes[0] + remaining, 0)
    for each, size in zip(ordered, sizes, strict=True):
        rollout.scale(each, size)


def _share(rollout: Rollout, replica_set: Object, allowed: int) -> int:
    allowed_before = number_in(replica_set, MAXIMUM) or status_of(rollout.deployment).get("replicas")
    size = replicas(replica_set)
    if not allowed:
        return -size
    return math.floor(size * allowed / allowed_before + 0.5) - size if allowed_before else 0
