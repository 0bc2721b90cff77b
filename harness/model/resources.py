"""What a pod requests and a node offers, as integers: millicores for cpu, and whole units for the rest."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from harness.model.frozen import EMPTY, Json, derived
from harness.model.quantity import milli, parse_quantity, whole

Amounts = Mapping[str, int]
Exact = Mapping[str, Fraction]


@derived
def amounts(resources: Json | None) -> Amounts:
    """A resource list, such as a node's `allocatable`, as integers."""
    return {name: milli(quantity) if name == "cpu" else whole(quantity) for name, quantity in (resources or {}).items()}


def allocatable(node: Json) -> Amounts:
    return amounts((node.get("status") or EMPTY).get("allocatable"))


def is_sidecar(init_container: Json) -> bool:
    return init_container.get("restartPolicy") == "Always"


def pod_requests(pod: Json) -> Amounts:
    """What the scheduler and the node set aside for a pod. The result is shared: don't change it."""
    spec = pod["spec"]
    if "initContainers" in spec or "overhead" in spec or "resources" in spec:
        return _rounded_total(spec)
    return _rounded_sum(spec["containers"])


def pod_total(
    spec: Json, field: str = "requests", *, missing: Json = EMPTY, pod_level: bool = True
) -> dict[str, Fraction]:
    """A pod's exact `requests` or `limits`.

    That is the larger of its containers with all sidecars, and each init container with the sidecars before it; or
    else the pod-level value; plus the overhead. A container that names no amount counts with the one in `missing`.
    """
    sidecars: dict[str, Fraction] = {}
    peaks = []
    for container in spec.get("initContainers") or ():
        peaks.append(_sum([sidecars, _exact({**missing, **_own(container, field)})]))
        if is_sidecar(container):
            sidecars = peaks[-1]
    total = _sum([sidecars, *(_exact({**missing, **_own(container, field)}) for container in spec["containers"])])
    for peak in peaks:
        total.update({name: amount for name, amount in peak.items() if amount >= total.get(name, 0)})
    if pod_level:
        total.update(_exact(_own(spec, field)))
    overhead = _exact(spec.get("overhead") or EMPTY)
    # Overhead raises a limit, but sets none where there is none.
    return _sum([total, {name: extra for name, extra in overhead.items() if field == "requests" or total.get(name)}])


def rounded(exact: Exact) -> Amounts:
    return {name: math.ceil(amount * 1000 if name == "cpu" else amount) for name, amount in exact.items()}


@derived
def _rounded_total(spec: Json) -> Amounts:
    return rounded(pod_total(spec))


@derived
def _rounded_sum(containers: Sequence[Json]) -> Amounts:
    if len(containers) == 1:
        return amounts(_own(containers[0], "requests"))
    return rounded(_sum(_exact(_own(container, "requests")) for container in containers))


def _own(holder: Json, field: str) -> Json:
    return (holder.get("resources") or EMPTY).get(field) or EMPTY


def _exact(resources: Json) -> Exact:
    return {name: parse_quantity(quantity) for name, quantity in resources.items()}


def _sum(parts: Iterable[Exact]) -> dict[str, Fraction]:
    total: dict[str, Fraction] = {}
    for part in parts:
        for name, amount in part.items():
            total[name] = total[name] + amount if name in total else amount
    return total
