"""Which group to grow, and by which nodes, for the pods that fit nowhere."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from harness.api import Api
from harness.autoscaling.nodes.groups import NodeGroup, Provider
from harness.controllers.builtin.daemonset.placement import daemon_pod, fit
from harness.core.errors import Failure
from harness.model.conditions import condition_of
from harness.model.frozen import dig
from harness.model.objects import Key, Object, is_terminating, key_of, with_metadata
from harness.model.pods import is_active, nominated_node, priority
from harness.model.resources import allocatable, pod_requests
from harness.scheduler.scheduling.simulation import Simulation

EXPENDABLE_BELOW = -10
"""Pods of a lower priority neither bring a node nor keep one."""
_RESOURCES = ("cpu", "memory")


@dataclass
class Option:
    """What growing one group would do."""

    group: NodeGroup
    nodes: list[Object] = field(default_factory=list)
    pods: list[Object] = field(default_factory=list)

    def waste(self) -> float:
        """The shares of the new cpu and memory that would stay unused, added up."""
        return 2 - _size(self.pods, self.nodes[0]) / len(self.nodes)


def wants_a_node(pod: Object) -> bool:
    """For a pod that is not bound. One that preemption is making room for has a node in sight."""
    is_refused = dig(condition_of(pod, "PodScheduled"), ("reason",)) == "Unschedulable"
    return is_refused and is_active(pod) and not nominated_node(pod) and priority(pod) >= EXPENDABLE_BELOW


def daemon_pods(api: Api) -> list[Object]:
    """A pod of each DaemonSet, with the requests and tolerations that admission would give it."""
    pods = []
    for owner in api.objects("DaemonSet").values():
        if not is_terminating(owner):
            with suppress(Failure), api.dry_run():
                pods.append(api.create(daemon_pod(owner, "next")))
    return pods


class ScaleUp:
    """Plans one scan's growth, in a simulation to which it adds the upcoming nodes."""

    def __init__(self, simulation: Simulation, provider: Provider, daemons: Sequence[Object], now: float) -> None:
        self._simulation = simulation
        self._provider = provider
        self._daemons = daemons
        self._now = now
        self.refusals: dict[Key, Counter[str]] = {}
        """For each pod that no group helps, the reasons with how many groups gave them."""

    def best_option(self, pending: Sequence[Object]) -> Option | None:
        """The one with the least waste. Of equals, that of the group that was declared first."""
        for upcoming in self._provider.upcoming.values():
            add_with_daemons(self._simulation, upcoming.node, self._daemons)
        by_priority = sorted(pending, key=priority, reverse=True)
        left = [pod for pod in by_priority if self._simulation.knows(pod) and not self._fits_already(pod)]
        if not left:
            return None
        self.refusals = {key_of(pod): Counter() for pod in left}
        options = [option for group in self._provider.groups.values() if (option := self._option(group, left)).pods]
        for option in options:
            for pod in option.pods:
                self.refusals.pop(key_of(pod), None)
        return min(options, key=lambda option: round(option.waste(), 9), default=None)

    def _fits_already(self, pod: Object) -> bool:
        node = self._simulation.fit(pod).first()
        if node is not None:
            self._simulation.place(pod, node)
        return node is not None

    def _option(self, group: NodeGroup, pods: Sequence[Object]) -> Option:
        """First fit, with the largest pods first."""
        option = Option(group)
        existing = self._provider.present_and_upcoming(group)
        room = group.max_size - len(existing)
        if room <= 0 or self._now < group.backoff_ends:
            reason = "max node group size reached" if room <= 0 else "in backoff after failed scale-up"
            for pod in pods:
                self.refusals[key_of(pod)][reason] += 1
            return option
        sample = group.node(group.prefix, None)
        with self._simulation.attempt():
            for pod in sorted(pods, key=lambda pod: _size([pod], sample), reverse=True):
                node = self._simulation.fit(pod).first(node.name for node in option.nodes)
                if node is None and len(option.nodes) >= room:
                    self.refusals[key_of(pod)]["max node group size reached"] += 1
                elif node := node or self._new_node_for(pod, option, existing):
                    self._simulation.place(pod, node)
                    option.pods.append(pod)
        return option

    def _new_node_for(self, pod: Object, option: Option, existing: Sequence[Object]) -> str | None:
        """Add a node in the smallest zone where the pod fits on one."""
        group = option.group
        reasons: Sequence[str] = ()
        for zone in group.zones_by_size([*existing, *option.nodes]):
            node = group.node(f"template-node-for-{group.name}-{len(option.nodes)}", zone)
            with self._simulation.attempt() as attempt:
                add_with_daemons(self._simulation, node, self._daemons)
                verdict = self._simulation.fit(pod)
                if verdict.first([node.name]):
                    attempt.keep()
                    option.nodes.append(node)
                    return node.name
                reasons = reasons or verdict.reasons(node.name)
        self.refusals[key_of(pod)].update(reasons)
        return None


def add_with_daemons(simulation: Simulation, node: Object, daemons: Sequence[Object]) -> None:
    """Add a node, with those of the `daemon_pods` that belong on it."""
    simulation.add_node(node)
    for daemon in daemons:
        if fit(daemon, node).may_start:
            name = f"{daemon['metadata'].get('generateName', '')}{node.name}"
            simulation.place(with_metadata(daemon, name=name, uid=name), node.name)


def _size(pods: Sequence[Object], node: Object) -> float:
    """The shares of a node's cpu and memory that the pods request, added up."""
    offered = allocatable(node)
    names = [name for name in _RESOURCES if offered.get(name)]
    return sum(pod_requests(pod).get(name, 0) / offered[name] for pod in pods for name in names)
