"""One step of a RollingUpdate or a Recreate. Each change to a ReplicaSet brings the next step."""

from __future__ import annotations

from harness.controllers.builtin.deployment.rollout import Rollout
from harness.controllers.builtin.deployment.status import replicas
from harness.controllers.framework.fields import status_of
from harness.model import pods
from harness.model.objects import Object, controller_of, is_terminating


def roll(rollout: Rollout) -> None:
    new = rollout.new
    size = replicas(new) if new else 0
    target = rollout.wanted if size >= rollout.wanted else min(size + _room(rollout), rollout.wanted)
    if new is None:
        rollout.create_new(target)
    elif target != size:
        rollout.scale(new, target)
    else:
        _shrink_old(rollout, new)


def recreate(rollout: Rollout) -> None:
    if active := [each for each in rollout.old if replicas(each)]:
        for each in active:
            rollout.scale(each, 0)
    elif any(_pods(rollout, each, terminating=True) or status_of(each).get("replicas") for each in rollout.old):
        return
    elif rollout.new is None:
        rollout.create_new(rollout.wanted)
    elif replicas(rollout.new) != rollout.wanted:
        rollout.scale(rollout.new, rollout.wanted)


def _room(rollout: Rollout) -> int:
    """How many more pods the surge allows. Those that an old ReplicaSet has yet to delete still take up room."""
    taken = sum(max(replicas(each), _pods(rollout, each)) for each in rollout.old)
    return max(rollout.wanted + rollout.surge - taken - (replicas(rollout.new) if rollout.new else 0), 0)


def _shrink_old(rollout: Rollout, new: Object) -> None:
    needed = rollout.wanted - rollout.unavailable
    allowance = sum(map(replicas, rollout.old)) + _available(new) - needed
    if allowance <= 0:
        return
    spare = sum(map(_available, rollout.sets)) - needed
    # Unavailable pods go first: they cost nothing, and would otherwise block the rollout.
    for each in rollout.old:
        if (cut := min(allowance, replicas(each) - _available(each))) > 0:
            rollout.scale(each, replicas(each) - cut)
            allowance -= cut
    for each in rollout.old:
        if (cut := min(spare, replicas(each))) > 0:
            rollout.scale(each, replicas(each) - cut)
            spare -= cut


def _available(replica_set: Object) -> int:
    """Its available pods. Those beyond its size are as good as gone, though its status may not say so yet."""
    return min(int(status_of(replica_set).get("availableReplicas", 0)), replicas(replica_set))


def _pods(rollout: Rollout, replica_set: Object, *, terminating: bool = False) -> int:
    index = rollout.api.index("Pod", _unfinished_by_controller)
    return len(index[replica_set.uid, False]) + (len(index[replica_set.uid, True]) if terminating else 0)


def _unfinished_by_controller(pod: Object) -> tuple[tuple[str, bool], ...]:
    reference = controller_of(pod)
    return () if reference is None or pods.is_finished(pod) else ((reference["uid"], is_terminating(pod)),)
