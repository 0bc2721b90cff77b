"""NodeResourcesBalancedAllocation: prefer the nodes whose resources would be about equally full."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from harness.model.decoding import FieldError, first_repeat
from harness.scheduler.cache.columns import ResourceColumns
from harness.scheduler.framework import Column, Mask, NodeTable, PodInfo
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.plugins.resource_strategies import ResourceWeight, scored_resources, weights_of


@dataclass(frozen=True)
class NodeResourcesBalancedAllocationArgs:
    resources: tuple[ResourceWeight, ...] = ()

    def __post_init__(self) -> None:
        for index, resource in enumerate(self.resources):
            if resource.weight > 1:
                raise FieldError(f"resources[{index}].weight", f"must be from 0 to 1, got {resource.weight}")
        if (repeat := first_repeat(resource.name for resource in self.resources)) is not None:
            raise FieldError(f"resources[{repeat}].name", f'"{self.resources[repeat].name}" is listed twice')

    @cached_property
    def weights(self) -> Mapping[str, int]:
        return weights_of(self.resources)


class NodeResourcesBalancedAllocation(BuiltInPlugin):
    also_at = ("preScore",)
    scores_by_load = True
    Args = NodeResourcesBalancedAllocationArgs
    args: NodeResourcesBalancedAllocationArgs

    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | None:
        requests = pod.requests
        if not any(map(requests.get, self.args.weights)):
            return None
        resources = list(scored_resources(self.args.weights, requests, nodes))
        shares = [_share(resource, requests.get(resource.name, 0)) for resource in resources]
        if len(resources) == 2 and resources[0].lacking is None and resources[1].lacking is None:
            deviation = _half_the_gap(*shares)
        else:
            deviation = _deviation(shares, [resource.allocatable > 0 for resource in resources])
        # The same operations in the same order as upstream, since the result is cut off and not rounded.
        np.subtract(1, deviation, out=deviation)
        deviation *= 100
        return np.floor(deviation, out=deviation)


def _share(resource: ResourceColumns, request: int) -> Column:
    used = resource.requested + resource.bounded(request)
    np.minimum(used, resource.allocatable, out=used)
    if used.dtype == object:
        used = used.astype(float)
        used /= resource.divisor.astype(float)
    else:
        used /= resource.divisor
    return used


def _half_the_gap(first: Column, second: Column) -> Column:
    gap = np.abs(np.subtract(first, second, out=first), out=first)
    gap *= 0.5
    return gap


def _deviation(shares: Sequence[Column], present: Sequence[Mask]) -> Column:
    """Of the shares of the resources that each node has."""
    values, has = np.array(shares), np.array(present)
    count = has.sum(axis=0)
    mean = values.sum(axis=0) / np.maximum(count, 1)
    several = np.sqrt((has * (values - mean) ** 2).sum(axis=0) / np.maximum(count, 1))
    two = _half_the_gap(values.max(axis=0), np.where(has, values, 1).min(axis=0))
    deviation: Column = np.where(count > 2, several, two * (count == 2))
    return deviation
