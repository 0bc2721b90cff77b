"""PodTopologySpread: keep the pods that a selector matches even across zones, nodes or other domains."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from harness.model.objects import Object
from harness.model.partition import Partition
from harness.model.taints import HARD_EFFECTS
from harness.scheduler.cache.columns import percent
from harness.scheduler.cache.tallies import PodQuery
from harness.scheduler.framework import Column, Mask, NodeTable, PodInfo, Refusal, Status
from harness.scheduler.framework.builtin import BuiltInPlugin, first_only
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint
from harness.scheduler.plugins.node_terms import wanted_nodes
from harness.scheduler.plugins.spread_constraints import (
    HOSTNAME,
    ConstraintFinder,
    PodTopologySpreadArgs,
    SpreadConstraint,
)
from harness.scheduler.plugins.taints import count_untolerated

_SKEWED = Status.unschedulable("node(s) didn't match pod topology spread constraints")
_UNLABELLED = Status.unresolvable(f"{_SKEWED.message} (missing required label)")


class PodTopologySpread(BuiltInPlugin):
    weight = 2
    also_at = ("preFilter", "preScore")
    Args = PodTopologySpreadArgs
    args: PodTopologySpreadArgs

    def setup(self) -> None:
        self.constraints = ConstraintFinder(self.handle.api, self.args)

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        constraints = self.constraints.find(pod, hard=True)
        if not constraints:
            return ()
        labelled = _with_all_keys(constraints, nodes)
        refusals: list[Refusal] = []
        for constraint in constraints:
            domains = nodes.by_label(constraint.key)
            if not domains.is_complete:
                refusals.append((~domains.present, _UNLABELLED))
            refusals.append((_too_skewed(pod, constraint, nodes, _included(pod, constraint, nodes, labelled)), _SKEWED))
        return first_only(refusals)

    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | None:
        constraints = self.constraints.find(pod, hard=False)
        if not constraints:
            return None
        is_lenient = self.args.uses_system_defaults and not pod.object["spec"].get("topologySpreadConstraints")
        labelled = None if is_lenient else _with_all_keys(constraints, nodes)
        scored = feasible if labelled is None else feasible & labelled
        raw = _crowding(pod, constraints[0], nodes, scored, labelled)
        for constraint in constraints[1:]:
            raw += _crowding(pod, constraint, nodes, scored, labelled)
        raw = np.floor(raw + 0.5)
        values = raw[scored]
        # On a few nodes, `max` and `min` take five times as long.
        highest = values.item(values.argmax()) if len(values) else 0
        if highest == 0:
            return scored * 100.0
        return percent((highest + values.item(values.argmin()) - raw) * scored, highest)

    def hints(self, pod: PodInfo) -> Iterator[QueueingHint]:
        yield from map(QueueingHint, (ClusterEvent.NODE_ADDED, ClusterEvent.NODE_REMOVED, ClusterEvent.NODE_LABELS))
        for constraint in self.constraints.find(pod, hard=True):
            for change in (ClusterEvent.POD_PLACED, ClusterEvent.POD_LEFT):
                yield QueueingHint(change, constraint.selector, _is_in, pod.namespace)


def _is_in(pod: Object, namespace: str) -> bool:
    return pod.namespace == namespace


def _with_all_keys(constraints: Sequence[SpreadConstraint], nodes: NodeTable) -> Mask | None:
    """Here and below, `None` stands for all nodes."""
    mask = None
    for constraint in constraints:
        if not (domains := nodes.by_label(constraint.key)).is_complete:
            mask = _both(mask, domains.present)
    return mask


def _both(first: Mask | None, second: Mask | None) -> Mask | None:
    if first is None:
        return second
    return first if second is None else first & second


def _included(pod: PodInfo, constraint: SpreadConstraint, nodes: NodeTable, labelled: Mask | None) -> Mask | None:
    """The nodes whose pods count."""
    mask = _both(labelled, wanted_nodes(pod, nodes)) if constraint.honors_affinity else labelled
    if constraint.honors_taints and (taints := count_untolerated(pod, nodes, HARD_EFFECTS)) is not None:
        return _both(mask, taints == 0)
    return mask


def _counts(pod: PodInfo, constraint: SpreadConstraint, nodes: NodeTable, included: Mask | None) -> Column:
    if not constraint.selector.requirements:
        return np.zeros(len(nodes))
    counts = nodes.counts(PodQuery(constraint.selector, frozenset([pod.namespace]), with_terminating=False))
    return counts if included is None else counts * included


def _too_skewed(pod: PodInfo, constraint: SpreadConstraint, nodes: NodeTable, included: Mask | None) -> Mask:
    domains = nodes.by_label(constraint.key)
    totals = domains.totals(_counts(pod, constraint, nodes, included))
    eligible = domains.groups_of(included)
    own_share = 1 if constraint.selector.matches(pod.labels) else 0
    allowance = constraint.max_skew - own_share
    # With too few domains, it is as if there were more, and empty.
    is_short = len(eligible) < constraint.min_domains
    if not nodes.altered:
        return (totals > (0 if is_short else totals[eligible].min()) + allowance).take(domains.ids)
    change = nodes.change_in(PodQuery(constraint.selector, frozenset([pod.namespace])).matches)
    own = totals.take(domains.ids) + (change if included is None else change * included)
    lowest = 0 if is_short else _lowest_elsewhere(totals, eligible, domains)
    return own > lowest + allowance


def _lowest_elsewhere(totals: Column, eligible: Column, domains: Partition) -> Column:
    """For each node, the lowest count among the other domains, which a change on that node leaves as they are."""
    ranked = eligible[np.argsort(totals[eligible])]
    runner_up = totals[ranked[1]] if len(ranked) > 1 else math.inf
    lowest: Column = np.where(domains.ids == ranked[0], runner_up, totals[ranked[0]])
    return lowest


def _crowding(
    pod: PodInfo, constraint: SpreadConstraint, nodes: NodeTable, scored: Mask, labelled: Mask | None
) -> Column:
    """A count weighs more where there are more domains, so that a key with few does not drown one with many."""
    domains = nodes.by_label(constraint.key)
    if constraint.key == HOSTNAME:
        counts = _counts(pod, constraint, nodes, None)
        size = int(np.count_nonzero(scored))
    else:
        counts = domains.pooled(_counts(pod, constraint, nodes, _included(pod, constraint, nodes, labelled)))
        size = len(domains.groups_of(scored))
    crowding: Column = counts * math.log(size + 2) + (constraint.max_skew - 1)
    return crowding if domains.is_complete else crowding * domains.present
