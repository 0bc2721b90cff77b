"""Which nodes the cluster could do without, and why it needs the others."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from harness.api import Api
from harness.api.indexers import by_node
from harness.autoscaling.nodes.groups import GROUP_LABEL, Provider
from harness.autoscaling.nodes.scale_up import EXPENDABLE_BELOW
from harness.model.conditions import holds
from harness.model.frozen import dig
from harness.model.objects import Key, Object, controller_of, full_name, is_terminating, key_of
from harness.model.pods import belongs_to_node, is_active, priority
from harness.model.resources import allocatable, pod_requests
from harness.scheduler.scheduling.simulation import Simulation

UTILIZATION_THRESHOLD = 0.5
_PREFIX = "cluster-autoscaler.kubernetes.io/"
_SAFE_TO_EVICT = f"{_PREFIX}safe-to-evict"
_SAFE_VOLUMES = f"{_PREFIX}safe-to-evict-local-volumes"
_DISABLED = f"{_PREFIX}scale-down-disabled"
_GPU = "nvidia.com/gpu"
_AT_MINIMUM = "its group would fall below min_size"


class Review(NamedTuple):
    """The verdict on each node of the groups."""

    unneeded: list[Object]
    """All of these could go together."""
    needed: dict[str, str]
    """The reason, by the node's name."""


class ScaleDown:
    """Reviews the nodes for one scan, in a simulation from which it removes those that are unneeded."""

    def __init__(self, api: Api, simulation: Simulation, provider: Provider) -> None:
        self._api = api
        self._simulation = simulation
        self._provider = provider
        self._pods_on = api.index("Pod", by_node)
        self._disruptions: dict[Key, int] = {}
        """How many of each budget's allowed disruptions the unneeded nodes would take."""

    def review(self, unneeded_before: Collection[str], draining: Collection[str]) -> Review:
        review = Review([], {})
        spare: dict[str, int] = {}
        candidates = []
        for group in self._provider.groups.values():
            members = [node for node in self._provider.members(group) if not is_terminating(node)]
            members = [node for node in members if node.name not in draining]
            spare[group.name] = len(members) - group.min_size
            for node in members:
                if reason := self._why_no_candidate(node, spare[group.name]):
                    review.needed[node.name] = reason
                else:
                    candidates.append(node)
        if not candidates:
            return review
        # Those that have been waiting come first, so that they don't lose their turn to a newcomer.
        candidates.sort(key=lambda node: (node.name not in unneeded_before, holds(node, "Ready"), self._usage(node)))
        last = dict.fromkeys(node.name for node in reversed(candidates))
        others = (node.name for node in self._api.objects("Node").values() if node.name not in last)
        destinations = [*others, *last]
        for name in draining:
            self._move_pods(name, destinations)
        for node in candidates:
            group_name = node.labels[GROUP_LABEL]
            reason = self._try_to_remove(node, destinations) if spare[group_name] > 0 else _AT_MINIMUM
            if reason:
                review.needed[node.name] = reason
            else:
                spare[group_name] -= 1
                review.unneeded.append(node)
        return review

    def _why_no_candidate(self, node: Object, spare: int) -> str | None:
        if spare <= 0:
            return _AT_MINIMUM
        if node.annotations.get(_DISABLED) == "true":
            return f"it is annotated {_DISABLED}"
        if (usage := self._usage(node)) >= UTILIZATION_THRESHOLD:
            return f"{usage:.0%} of it is requested, which is not below {UTILIZATION_THRESHOLD:.0%}"
        return None

    def _usage(self, node: Object) -> float:
        """The larger of the shares of cpu and memory that pods request. For a node with GPUs, only those count."""
        offered = allocatable(node)
        names = [_GPU] if offered.get(_GPU) else [name for name in ("cpu", "memory") if offered.get(name)]
        pods = [pod for pod in self._pods_on[node.name] if is_active(pod) and priority(pod) >= EXPENDABLE_BELOW]
        return max((sum(pod_requests(pod).get(name, 0) for pod in pods) / offered[name] for name in names), default=0)

    def _try_to_remove(self, node: Object, destinations: Sequence[str]) -> str | None:
        """Why the node can't go. If it can, it is gone from the simulation."""
        pods = list(filter(_must_move, self._pods_on[node.name]))
        for pod in pods:
            if obstacle := self._why_it_stays(pod):
                return f"the pod {full_name(pod)} {obstacle}"
        with self._simulation.attempt() as attempt:
            if (stranded := self._move_pods(node.name, destinations)) is not None:
                return f"the pod {full_name(stranded)} fits on no other node"
            attempt.keep()
        for pod in pods:
            for budget in self._api.budgets_of(pod):
                self._disruptions[key_of(budget)] = self._disruptions.get(key_of(budget), 0) + 1
        return None

    def _move_pods(self, name: str, destinations: Sequence[str]) -> Object | None:
        """Take a node away and place its pods, with those that were moved to it. Returns the first that finds none."""
        for pod in filter(_must_move, self._simulation.remove_node(name)):
            if self._simulation.knows(pod) and (destination := self._simulation.fit(pod).first(destinations)):
                self._simulation.place(pod, destination)
            else:
                return pod
        return None

    def _why_it_stays(self, pod: Object) -> str | None:
        budgets = self._api.budgets_of(pod)
        for budget in budgets:
            if (dig(budget, ("status", "disruptionsAllowed")) or 0) <= self._disruptions.get(key_of(budget), 0):
                return f"is held by the PodDisruptionBudget {budget.name}"
        if pod.annotations.get(_SAFE_TO_EVICT) == "true":
            return None
        if pod.annotations.get(_SAFE_TO_EVICT) == "false":
            return f'is annotated {_SAFE_TO_EVICT}: "false"'
        if controller_of(pod) is None:
            return "has no controller"
        if pod.namespace == "kube-system" and not budgets:
            return "is in kube-system, and has no PodDisruptionBudget"
        expendable = pod.annotations.get(_SAFE_VOLUMES, "").split(",")
        for volume in pod["spec"].get("volumes") or ():
            is_on_disk = "emptyDir" in volume and dig(volume, ("emptyDir", "medium")) != "Memory"
            if (is_on_disk or "hostPath" in volume) and volume["name"] not in expendable:
                return f"has local storage, in its volume {volume['name']}"
        return None


def _must_move(pod: Object) -> bool:
    return is_active(pod) and not belongs_to_node(pod) and priority(pod) >= EXPENDABLE_BELOW
