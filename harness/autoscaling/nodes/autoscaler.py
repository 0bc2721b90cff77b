"""`NodeAutoscaler`: the component that scans the cluster, and grows or shrinks its node groups.

The real one scans every 10 seconds for ever. This one keeps to that beat, but scans only after something has changed
or when a wait runs out, so a cluster at rest has no timer.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Self

from harness.api import Api, direct
from harness.api.indexers import by_node
from harness.autoscaling.nodes.groups import Provider, read_group, zone_of
from harness.autoscaling.nodes.removal import DELAY_AFTER_ADD, Remover
from harness.autoscaling.nodes.scale_down import ScaleDown
from harness.autoscaling.nodes.scale_up import Option, ScaleUp, daemon_pods, wants_a_node
from harness.core.clock import MICROS, Duration
from harness.core.loop import Timer
from harness.model.frozen import Json
from harness.model.manifests import read_manifests
from harness.model.objects import Object, full_name, key_of
from harness.scheduler.scheduling.simulation import Simulation

ACTOR = "cluster-autoscaler"
SCAN_INTERVAL = 10 * MICROS
_WATCHED = ("Pod", "Node", "PodDisruptionBudget", "DaemonSet", "PersistentVolumeClaim", "PersistentVolume")
_MOST_HINTS = 5


class NodeAutoscaler:
    """Adds nodes for pods that would fit on them, and removes those whose pods fit elsewhere."""

    def __init__(self) -> None:
        self.provider = Provider()
        self.remover = Remover()
        self.on_growth: list[Callable[[str, Sequence[Object]], object]] = []
        """Called with the name of a group that has been grown, and the pods for which it was."""
        self.on_removal = self.remover.on_removal
        self._timer: Timer | None = None
        self._refused: dict[str, str] = {}
        """Why the latest scan brought no node for a pod, by the pod's uid."""
        self._hints: list[str] = []

    def start(self, api: Api, *, simulate: Callable[[], AbstractContextManager[Simulation]]) -> None:
        self._test_api = api
        self._api = api.acting_as(ACTOR)
        self._simulate = simulate
        self.provider.start(self._api, self._scan_soon)
        self.remover.start(self._api)
        for kind in _WATCHED:
            api.watch(kind, lambda old, new: self._scan_soon())
        api.reactors.on_change(self._scan_soon)
        api.runtime.hints.append(self._hint)

    def fork(self) -> Self:
        """A twin with the same groups, upcoming nodes and waits."""
        twin = type(self)()
        twin.provider = self.provider.fork()
        twin.remover = self.remover.fork()
        twin.on_removal = twin.remover.on_removal
        return twin

    @property
    def is_resting(self) -> bool:
        """Whether it will do nothing until the cluster changes."""
        return self._timer is None and not self.provider.upcoming

    @property
    def is_growing(self) -> bool:
        """Whether nodes are on their way, or pods wait for a scan."""
        has_pending = any(map(wants_a_node, self._api.index("Pod", by_node)[""]))
        is_scan_near = self._timer is not None and self._timer.due <= self._api.clock.micros + SCAN_INTERVAL
        return bool(self.provider.upcoming) or (has_pending and is_scan_near)

    def set_group(
        self, name: str, min_size: int, max_size: int, starts_in: Duration, make_node: Callable[..., Json], shape: Json
    ) -> None:
        """A new group has its `min_size` at once. One that is declared again gets there as nodes start."""
        group = read_group(name, min_size, max_size, starts_in, make_node, shape)
        with self._test_api.dry_run():
            direct.apply(self._test_api, read_manifests(self.provider.new_nodes(group, group.zones)))
        if name in self.provider.groups:
            group.next_number = self.provider.groups[name].next_number
        elif nodes := self.provider.missing_nodes(group):
            direct.apply(self._test_api, read_manifests(nodes))
            self.provider.take_names(group, nodes)
        self.provider.groups[name] = group
        self._scan_soon()

    def _scan_soon(self) -> None:
        self._scan_at(0)

    def _scan_at(self, time: float) -> None:
        """At the first beat that is after now, and not before `time`."""
        now = self._api.clock.micros
        due = math.ceil(max(round(time * MICROS), now + 1) / SCAN_INTERVAL) * SCAN_INTERVAL
        if self._timer is None or due < self._timer.due:
            if self._timer is not None:
                self._timer.cancel()
            self._timer = self._api.loop.call_later((due - now) / MICROS, self._scan)

    def _scan(self) -> None:
        self._timer = None
        self._hints = []
        try:
            wake_at = min(self._scale_up(), self._scale_down())
        except BaseException:
            self._scan_soon()  # A test that catches its reactor's error finds the work still to be done.
            raise
        if wake_at < math.inf:
            self._scan_at(wake_at)

    def _scale_up(self) -> float:
        """Returns when to try again."""
        now = self._api.clock.elapsed
        groups = self.provider.groups.values()
        for group in groups:
            if now >= group.backoff_ends and (missing := self.provider.missing_nodes(group)):
                self.provider.grow(group, missing)
        pending = list(filter(wants_a_node, self._api.index("Pod", by_node)[""]))
        if pending:
            daemons = daemon_pods(self._test_api)
            with self._simulate() as simulation:
                plan = ScaleUp(simulation, self.provider, daemons, now)
                option = plan.best_option(pending)
            self._report_refusals(pending, plan)
            if option is not None:
                self._grow(option)
                return now
        waiting = [group for group in groups if pending or self.provider.missing_nodes(group)]
        return min((group.backoff_ends for group in waiting if group.backoff_ends > now), default=math.inf)

    def _grow(self, option: Option) -> None:
        group = option.group
        size = len(self.provider.present_and_upcoming(group))
        if started := self.provider.grow(group, self.provider.new_nodes(group, map(zone_of, option.nodes))):
            self.remover.pause(DELAY_AFTER_ADD)
            message = f"pod triggered scale-up: [{{{group.name} {size}->{size + started} (max: {group.max_size})}}]"
            for pod in option.pods:
                self._api.event(pod, "Normal", "TriggeredScaleUp", message)
            for listener in self.on_growth:
                listener(group.name, option.pods)

    def _report_refusals(self, pending: Sequence[Object], plan: ScaleUp) -> None:
        earlier = self._refused
        self._refused = {}
        for pod in pending:
            if reasons := plan.refusals.get(key_of(pod)):
                why = self._refused[pod.uid] = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
                self._hints.append(f"adds no node for {full_name(pod)}: {why}")
                if earlier.get(pod.uid) != why:
                    self._api.event(pod, "Normal", "NotTriggerScaleUp", f"pod didn't trigger scale-up: {why}")
        del self._hints[_MOST_HINTS:]

    def _scale_down(self) -> float:
        """Returns when to look again."""
        remover = self.remover
        with self._simulate() as simulation:
            review = ScaleDown(self._api, simulation, self.provider).review(
                remover.unneeded_since, remover.draining_since
            )
        self._hints += [f"keeps {name}: {why}" for name, why in review.needed.items()][:_MOST_HINTS]
        members = [node for group in self.provider.groups.values() for node in self.provider.members(group)]
        return remover.act(review.unneeded, members)

    def _hint(self) -> str:
        return "\n".join(f"the node autoscaler {hint}" for hint in self._hints)
