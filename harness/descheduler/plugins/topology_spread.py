"""RemovePodsViolatingTopologySpreadConstraint: move pods from the fullest domains of a constraint to the emptiest."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, Self

import numpy as np

from harness.descheduler.nodes import NodeColumns, NodeNames
from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.scope import ScopeArgs
from harness.model.frozen import Json, dig
from harness.model.objects import Object, is_terminating
from harness.model.partition import Mask
from harness.model.pods import node_name, priority
from harness.model.selector_index import LabelIndex
from harness.model.selectors import Selector, equality_selector, label_selector


@dataclass(frozen=True)
class RemovePodsViolatingTopologySpreadConstraintArgs(ScopeArgs):
    constraints: tuple[Literal["DoNotSchedule", "ScheduleAnyway"], ...] = ()
    topology_balance_node_fit: bool = True

    def with_defaults(self) -> Self:
        return replace(self, constraints=self.constraints or ("DoNotSchedule",))


@dataclass(frozen=True, slots=True)
class _Constraint:
    namespace: str
    key: str
    max_skew: int
    selector: Selector
    node_policies: tuple[int, ...]
    """Stands for `masks`, which the table shares between pods of one shape."""
    masks: tuple[Mask, ...] = field(compare=False)

    @classmethod
    def of(cls, entry: Json, pod: Object, table: NodeColumns) -> _Constraint:
        selector = label_selector(entry.get("labelSelector"))
        if own := {key: pod.labels[key] for key in entry.get("matchLabelKeys") or () if key in pod.labels}:
            selector &= equality_selector(own)
        masks = (
            table.everywhere if entry.get("nodeAffinityPolicy") == "Ignore" else table.suited(pod),
            table.tolerated(pod) if entry.get("nodeTaintsPolicy") == "Honor" else table.everywhere,
        )
        return cls(pod.namespace, entry["topologyKey"], entry["maxSkew"], selector, tuple(map(id, masks)), masks)


class _Domains:
    """A constraint's pods by domain. Empty domains are only counted, as every node may be one."""

    def __init__(self, constraint: _Constraint, pods: Sequence[Object], table: NodeColumns, among: Mask) -> None:
        self._table = table
        self._column = table.label(constraint.key)
        self._eligible, is_open, open_count = table.remember(
            ("domains", constraint.key, constraint.node_policies), partial(self._survey, constraint, among)
        )
        self.pods: dict[str, list[Object]] = {}
        for pod in pods:
            if (value := table.nodes[table.rows[node_name(pod)]].labels.get(constraint.key)) is not None:
                self.pods.setdefault(value, []).append(pod)
        self.empty = open_count - sum(bool(is_open[self._column.groups[value]]) for value in self.pods)
        sizes = [len(members) for members in self.pods.values()]
        self.fewest = 0 if self.empty else min(sizes, default=0)
        self.is_skewed = max(sizes, default=0) - self.fewest > constraint.max_skew
        self.mean = sum(sizes) / max(len(sizes) + self.empty, 1)

    def receivers(self) -> Mask:
        """The eligible nodes of the domains below the mean."""
        is_below = np.ones(len(self._column.groups), dtype=np.bool_)
        is_below[[self._column.groups[value] for value, pods in self.pods.items() if len(pods) >= self.mean]] = False
        receivers: Mask = self._eligible & is_below[self._column.ids]
        return receivers

    def surplus(self, max_skew: int) -> Mapping[str, int]:
        """How many pods each domain gives up, when the fullest keep giving to the emptiest."""
        values = sorted(self.pods, key=lambda value: len(self.pods[value]))
        given = dict.fromkeys(values, 0)
        taken = 0
        low, high = -self.empty, len(values) - 1
        while low < high:
            if len(self.pods[values[high]]) - given[values[high]] <= self.mean:
                high -= 1
            if low == high or high < 0:
                break
            full = len(self.pods[values[high]]) - given[values[high]]
            sparse = (len(self.pods[values[low]]) if low >= 0 else 0) + taken
            count = math.ceil(min(full - self.mean, self.mean - sparse, (full - sparse - max_skew) / 2))
            if count > 0:
                given[values[high]] += count
                taken += count
            elif taken:
                low += 1
                taken = 0
            else:
                break  # If the emptiest domain that is left takes nothing, no other will.
        return {value: count for value, count in reversed(given.items()) if count}

    def _survey(self, constraint: _Constraint, among: Mask) -> tuple[Mask, Mask, int]:
        eligible = among & constraint.masks[0] & constraint.masks[1] & self._table.labelled(constraint.key)
        is_open = np.zeros(len(self._column.groups), dtype=np.bool_)
        is_open[self._column.ids[eligible]] = True
        return eligible, is_open, int(np.count_nonzero(is_open))


class RemovePodsViolatingTopologySpreadConstraint(DeschedulerPlugin):
    Args = RemovePodsViolatingTopologySpreadConstraintArgs
    args: RemovePodsViolatingTopologySpreadConstraintArgs

    def balance(self, nodes: Sequence[Object]) -> None:
        table = self.handle.cycle.table
        passes = self.handle.filter
        among = table.mask_of(node.name for node in nodes)
        pods = [pod for pod in self.handle.pods_on(nodes) if self.args.covers(pod)]
        by_label = LabelIndex([pod for pod in pods if not is_terminating(pod)])
        marked: dict[str, tuple[Object, str, NodeNames]] = {}
        for constraint, holders in self._constraints(pods).items():
            selected = by_label.select(constraint.namespace, constraint.selector)
            counted = [pod for pod in selected if passes(pod)]
            if any(map(passes, holders)):
                for mark in self._marks(constraint, _Domains(constraint, counted, table, among)):
                    marked.setdefault(mark[0].uid, mark)
            if len(counted) < len(selected):
                self._report_uncounted(_Domains(constraint, selected, table, among))
        for mark in marked.values():
            self.handle.evict(*mark)

    def _constraints(self, pods: Sequence[Object]) -> dict[_Constraint, list[Object]]:
        holders: dict[_Constraint, list[Object]] = {}
        for pod in pods:
            for entry in pod["spec"].get("topologySpreadConstraints") or ():
                if entry.get("whenUnsatisfiable") in self.args.constraints:
                    holders.setdefault(_Constraint.of(entry, pod, self.handle.cycle.table), []).append(pod)
        return holders

    def _marks(self, constraint: _Constraint, domains: _Domains) -> Iterator[tuple[Object, str, NodeNames]]:
        if not domains.is_skewed:
            return
        fit = self.handle.cycle.fit
        receivers = domains.receivers()
        targets = NodeNames(self.handle.cycle.table, domains.receivers)
        for value, count in domains.surplus(constraint.max_skew).items():
            pods = domains.pods[value]
            fits = {pod.uid: fit.elsewhere(pod, receivers) for pod in pods}
            reason = (
                f'{constraint.key}={value} has {len(pods)} pods of "{constraint.selector}" and another domain '
                f"{domains.fewest}, over maxSkew {constraint.max_skew}"
            )
            for pod in sorted(pods, key=lambda pod: (fits[pod.uid], *_readiness_to_go(pod)))[-count:]:
                if fits[pod.uid] or not self.args.topology_balance_node_fit:
                    yield pod, reason, targets
                else:
                    why = f"it fits no node of an emptier domain ({fit.obstacles(pod, receivers)})"
                    self.handle.keep(pod, "topologyBalanceNodeFit", why)

    def _report_uncounted(self, domains: _Domains) -> None:
        """Protected pods don't exist for this strategy, but the report should say why a skew is left alone."""
        if not domains.is_skewed:
            return
        crowded = [pod for pods in domains.pods.values() if len(pods) > max(domains.mean, 1) for pod in pods]
        for pod in crowded:
            if not self.handle.filter(pod):
                self.handle.admit(pod)


def _readiness_to_go(pod: Object) -> tuple[bool, int, str]:
    """Pods that could run anywhere go first, then those of the highest priority, then the newest."""
    is_choosy = bool(pod["spec"].get("nodeSelector")) or dig(pod, ("spec", "affinity", "nodeAffinity")) is not None
    return not is_choosy, priority(pod), pod["metadata"].get("creationTimestamp", "")
