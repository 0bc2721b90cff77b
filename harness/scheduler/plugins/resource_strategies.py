"""How NodeResourcesFit scores: LeastAllocated, MostAllocated and RequestedToCapacityRatio."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from harness.model.resources import Amounts
from harness.scheduler.cache.columns import Resource, percent
from harness.scheduler.config.fields import Fields
from harness.scheduler.framework import Column, NodeTable

_ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")
_RATIO = "RequestedToCapacityRatio"


def parse_weights(holder: Fields, highest: int) -> dict[str, int]:
    """A resource that is listed twice counts twice, if weights above 1 are allowed at all."""
    weights: dict[str, int] = {}
    for entry in holder.sections("resources"):
        name = entry.only("name", "weight").required("name")
        weights[name] = weights.get(name, 0) + (entry.number("weight", 1, 0, highest) or 1)
        if weights[name] > 1 and highest == 1:
            entry.fail("name", f'"{name}" is listed twice')
    return weights or {"cpu": 1, "memory": 1}


def scored_resources(weights: Mapping[str, int], requests: Amounts, nodes: NodeTable) -> Iterator[Resource]:
    """An extended resource counts only for a pod that requests it."""
    return (nodes.resource(name) for name in weights if name in _ALWAYS_SCORED or requests.get(name))


@dataclass(frozen=True, slots=True, eq=False)
class Strategy:
    type: str
    weights: Mapping[str, int]
    curve: Column
    """For RequestedToCapacityRatio, the score at each utilization from 0 to 100."""

    @classmethod
    def parse(cls, args: Fields) -> "Strategy":
        fields = args.section("scoringStrategy").only("type", "resources", "requestedToCapacityRatio")
        default = "" if "scoringStrategy" in args else "LeastAllocated"
        type_ = fields.choice("type", ("LeastAllocated", "MostAllocated", _RATIO), default)
        ratio = fields.section("requestedToCapacityRatio").only("shape")
        has_curve = type_ == _RATIO or "requestedToCapacityRatio" in fields
        return cls(type_, parse_weights(fields, 100), _curve(ratio) if has_curve else np.zeros(0))

    def score(self, requests: Amounts, nodes: NodeTable) -> Column | int:
        """The weighted mean over the resources that each node has."""
        total: Column | None = None
        weights: Column | int = 0
        for resource in scored_resources(self.weights, requests, nodes):
            weight = self.weights[resource.name]
            own = self._score_one(resource, requests.get(resource.name, 0))
            if resource.lacking is not None:
                own[resource.lacking] = 0
            if self.type == _RATIO:
                weights = weights + weight * (own > 0)
            else:
                weights = weights + (weight if resource.lacking is None else weight * ~resource.lacking)
            if weight != 1:
                own *= weight
            total = own if total is None else np.add(total, own, out=total)
        if total is None:
            return 0
        total /= weights if isinstance(weights, int) else np.maximum(weights, 1)
        if self.type == _RATIO:
            total += 0.5
        return np.floor(total, out=total)

    def _score_one(self, resource: Resource, request: int) -> Column:
        used = resource.scored + resource.bounded(request)
        np.minimum(used, resource.allocatable, out=used)
        if self.type == "LeastAllocated":
            return percent(np.subtract(resource.allocatable, used, out=used), resource.divisor)
        utilization = percent(used, resource.divisor)
        return self.curve.take(utilization.astype(np.intp)) if self.type == _RATIO else utilization


def _curve(ratio: Fields) -> Column:
    points: list[tuple[int, int]] = []
    for entry in ratio.sections("shape") or ratio.fail("shape", "needs at least one point"):
        utilization = entry.only("utilization", "score").number("utilization", 0, 0, 100)
        if points and utilization <= points[-1][0]:
            entry.fail("utilization", f"must be above that of the point before, {points[-1][0]}")
        points.append((utilization, 10 * entry.number("score", 0, 0, 10)))
    curve = np.full(101, float(points[-1][1]))
    curve[: points[0][0] + 1] = points[0][1]
    for (x0, y0), (x1, y1) in pairwise(points):
        curve[x0 : x1 + 1] = [y0 + int((y1 - y0) * (x - x0) / (x1 - x0)) for x in range(x0, x1 + 1)]
    return curve
