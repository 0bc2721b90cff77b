"""A pod's quality-of-service class: `Guaranteed`, `Burstable` or `BestEffort`."""

from __future__ import annotations

from harness.model.frozen import EMPTY, Json, derived
from harness.model.quantity import milli


@derived
def qos_class(spec: Json) -> str:
    """The class that follows from a pod's spec. Pod-level resources, if there are any, decide alone."""
    if "resources" in spec:
        return _class_of(spec["resources"] or EMPTY)
    containers = [*spec.get("containers", ()), *(spec.get("initContainers") or ())]
    classes = {_class_of(container.get("resources") or EMPTY) for container in containers}
    if len(classes) > 1:
        return "Burstable"
    return classes.pop() if classes else "BestEffort"


def _class_of(resources: Json) -> str:
    requests = _cpu_and_memory(resources.get("requests") or EMPTY)
    limits = _cpu_and_memory(resources.get("limits") or EMPTY)
    if not any(requests) and not any(limits):
        return "BestEffort"
    return "Guaranteed" if all(requests) and requests == limits else "Burstable"


def _cpu_and_memory(amounts: Json) -> tuple[int, int]:
    return milli(amounts.get("cpu") or 0), milli(amounts.get("memory") or 0)
