"""RemoveDuplicates: spread the pods of one owner over the nodes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from harness.descheduler.nodes import NodeNames
from harness.descheduler.plugin import DeschedulerPlugin, PluginArgs
from harness.descheduler.pods import owners
from harness.descheduler.scope import Namespaces
from harness.model.objects import Object
from harness.model.partition import Mask
from harness.model.pods import node_name


@dataclass(frozen=True)
class RemoveDuplicatesArgs(PluginArgs):
    namespaces: Namespaces = field(default_factory=Namespaces)
    exclude_owner_kinds: tuple[str, ...] = ()

    def validate(self) -> None:
        self.namespaces.validate()


class RemoveDuplicates(DeschedulerPlugin):
    Args = RemoveDuplicatesArgs
    args: RemoveDuplicatesArgs

    def balance(self, nodes: Sequence[Object]) -> None:
        among = self.handle.cycle.table.mask_of(node.name for node in nodes)
        groups: dict[tuple[str, ...], list[Object]] = {}
        for pod in self.handle.pods_on(nodes):
            references = owners(pod)
            is_excluded = any(owner["kind"] in self.args.exclude_owner_kinds for owner in references)
            if pod.namespace in self.args.namespaces and not is_excluded:
                images = sorted(container.get("image", "") for container in pod["spec"]["containers"])
                for owner in references:
                    groups.setdefault((owner["kind"], owner["name"], pod.namespace, *images), []).append(pod)
        # Every group is counted before any loses a pod, as evictions change what the filters say.
        counted = [(key, self._evictable(pods)) for key, pods in groups.items()]
        for (kind, name, *_), pods in counted:
            self._thin_out(f'the {kind} "{name}"', pods, among)

    def _evictable(self, pods: list[Object]) -> list[Object]:
        """Only these count. The filters are not troubled with a group that has no two pods on a node."""
        duplicates = {pod.uid for on_node in _duplicates(pods).values() for pod in on_node}
        if not duplicates:
            return []
        return [pod for pod in pods if self._passes_filters(pod, is_reported=pod.uid in duplicates)]

    def _passes_filters(self, pod: Object, *, is_reported: bool) -> bool:
        if is_reported:
            return self.handle.admit(pod)
        return self.handle.filter(pod) and self.handle.pre_eviction_filter(pod)

    def _thin_out(self, owner: str, pods: list[Object], among: Mask) -> None:
        if not (duplicates := _duplicates(pods)):
            return
        table = self.handle.cycle.table
        surplus = [pod for on_node in duplicates.values() for pod in on_node]
        targets = self._targets(surplus, among)
        if not (count := int(np.count_nonzero(targets))):
            for pod in surplus:
                self.handle.keep(pod, "RemoveDuplicates", "fewer than two nodes suit its selectors and tolerations")
            return
        share = math.ceil(len(pods) / count)
        crowded = [node for node, on_node in duplicates.items() if len(on_node) >= share]
        hoped_for = NodeNames(table, lambda: targets & ~table.mask_of(crowded))
        for node in crowded:
            reason = f"{node} has {len(duplicates[node]) + 1} of the {len(pods)} pods of {owner}"
            for pod in duplicates[node][share - 1 :]:
                self.handle.evict(pod, f"{reason}; over {count} nodes its share is {share}", hoped_for)

    def _targets(self, pods: Iterable[Object], among: Mask) -> Mask:
        table = self.handle.cycle.table
        # Pods of one shape share their masks, so there is usually one pair.
        pairs = {(id(a), id(b)): (a, b) for a, b in ((table.suited(pod), table.tolerated(pod)) for pod in pods)}
        masks = (among & suited & tolerated for suited, tolerated in pairs.values())
        return table.union(mask for mask in masks if np.count_nonzero(mask) > 1)


def _duplicates(pods: Iterable[Object]) -> dict[str, list[Object]]:
    """By node, all but the first of the pods that have the same owners."""
    seen = set()
    duplicates: dict[str, list[Object]] = {}
    for pod in pods:
        key = (node_name(pod), *sorted((owner["kind"], owner["name"]) for owner in owners(pod)))
        if key in seen:
            duplicates.setdefault(node_name(pod), []).append(pod)
        seen.add(key)
    return duplicates
