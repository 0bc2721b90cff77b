"""How NodeResourcesFit scores: LeastAllocated, MostAllocated and RequestedToCapacityRatio."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np

from harness.model.decoding import FieldError, Percentage, require
from harness.model.resources import Amounts
from harness.scheduler.cache.columns import ResourceColumns, percent
from harness.scheduler.framework import Column, NodeTable

_ALWAYS_SCORED = ("cpu", "memory", "ephemeral-storage")
_RATIO = "RequestedToCapacityRatio"


@dataclass(frozen=True)
class ResourceWeight:
    """How much one resource counts in a score."""

    name: str = ""
    weight: Percentage = 1

    def __post_init__(self) -> None:
        require("name", self.name)


def weights_of(resources: Iterable[ResourceWeight]) -> dict[str, int]:
    """A resource that is listed twice counts twice. With none listed, cpu and memory count equally."""
    weights: dict[str, int] = {}
    for resource in resources:
        weights[resource.name] = weights.get(resource.name, 0) + (resource.weight or 1)
    return weights or {"cpu": 1, "memory": 1}


def scored_resources(weights: Mapping[str, int], requests: Amounts, nodes: NodeTable) -> Iterator[ResourceColumns]:
    """An extended resource counts only for a pod that requests it."""
    return (nodes.resource(name) for name in weights if name in _ALWAYS_SCORED or requests.get(name))


@dataclass(frozen=True)
class ShapePoint:
    utilization: Percentage = 0
    score: Annotated[int, range(11)] = 0


@dataclass(frozen=True)
class RequestedToCapacityRatio:
    """A score for each utilization, as straight lines between points."""

    shape: tuple[ShapePoint, ...] = ()

    def __post_init__(self) -> None:
        if not self.shape:
            raise FieldError("shape", "needs at least one point")
        for index, (before, point) in enumerate(pairwise(self.shape), start=1):
            if point.utilization <= before.utilization:
                problem = f"must be above that of the point before, {before.utilization}"
                raise FieldError(f"shape[{index}].utilization", problem)

    @cached_property
    def curve(self) -> Column:
        """The score at each utilization from 0 to 100."""
        points = [(point.utilization, 10 * point.score) for point in self.shape]
        curve = np.full(101, float(points[-1][1]))
        curve[: points[0][0] + 1] = points[0][1]
        for (x0, y0), (x1, y1) in pairwise(points):
            curve[x0 : x1 + 1] = [y0 + int((y1 - y0) * (x - x0) / (x1 - x0)) for x in range(x0, x1 + 1)]
        return curve


@dataclass(frozen=True)
class ScoringStrategy:
    """The argument `scoringStrategy`, and the scores that follow from it."""

    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]
    resources: tuple[ResourceWeight, ...] = ()
    requested_to_capacity_ratio: RequestedToCapacityRatio | None = None

    def __post_init__(self) -> None:
        if self.type == _RATIO and self.requested_to_capacity_ratio is None:
            raise FieldError("requestedToCapacityRatio.shape", "needs at least one point")

    @cached_property
    def weights(self) -> Mapping[str, int]:
        return weights_of(self.resources)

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

    def _score_one(self, resource: ResourceColumns, request: int) -> Column:
        used = resource.scored + resource.bounded(request)
        np.minimum(used, resource.allocatable, out=used)
        if self.type == "LeastAllocated":
            return percent(np.subtract(resource.allocatable, used, out=used), resource.divisor)
        utilization = percent(used, resource.divisor)
        if self.type == _RATIO and self.requested_to_capacity_ratio is not None:
            return self.requested_to_capacity_ratio.curve.take(utilization.astype(np.intp))
        return utilization
