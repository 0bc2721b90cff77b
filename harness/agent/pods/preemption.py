"""Which pods a full node gives up, so that it can admit a critical one."""

from __future__ import annotations

from collections.abc import Sequence

from harness.agent.pods.admission import is_critical
from harness.agent.pods.state import PodFailure
from harness.model import pods
from harness.model.objects import Object
from harness.model.qos import qos_class
from harness.model.resources import Amounts, pod_requests

_BEST_KEPT_FIRST = ("Guaranteed", "Burstable", "BestEffort")


def victims(pod: Object, neighbours: Sequence[Object], missing: Amounts) -> list[Object] | None:
    """The neighbours whose end frees what is missing, or `None` if even all that may go would not.

    A pod of a better QoS class goes only for what all those of the worse classes could not free.
    """
    remaining = [it for it in neighbours if not is_critical(it) or pods.priority(it) < pods.priority(pod)]
    if _still_missing(missing, remaining):
        return None
    chosen: list[Object] = []
    for name in _BEST_KEPT_FIRST:
        candidates = [it for it in remaining if qos_class(it["spec"]) == name]
        remaining = [it for it in remaining if qos_class(it["spec"]) != name]
        while needed := _still_missing(missing, [*chosen, *remaining]):
            candidates.sort(key=lambda candidate: _rank(candidate, needed))
            chosen.append(candidates.pop(0))
    return chosen[::-1]


def failure(missing: Amounts) -> PodFailure:
    """That of a critical pod for which there are no victims."""
    needs = "".join(f"(res: {name}, q: {amount}), " for name, amount in missing.items())
    return PodFailure(
        "UnexpectedAdmissionError",
        "Unexpected error while attempting to recover from admission failure: preemption: error finding a set of pods "
        f"to preempt: no set of running pods found to reclaim resources: [{needs}]",
    )


def _still_missing(missing: Amounts, leaving: Sequence[Object]) -> Amounts:
    left = {name: amount - sum(_frees(pod, name) for pod in leaving) for name, amount in missing.items()}
    return {name: amount for name, amount in left.items() if amount > 0}


def _rank(pod: Object, needed: Amounts) -> tuple[float, int, int]:
    """First the pod that comes nearest to freeing enough, and among equals the smallest."""
    distance = sum((amount / needed[name]) ** 2 for name, amount in _still_missing(needed, [pod]).items())
    return distance, _frees(pod, "memory"), _frees(pod, "cpu")


def _frees(pod: Object, resource: str) -> int:
    return 1 if resource == "pods" else pod_requests(pod).get(resource, 0)
