"""`SchedulerPlugin`: the base class of plugins, with a method for each extension point."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from harness.core.component import copy_with_containers
from harness.core.errors import ConfigError
from harness.core.status import Status
from harness.model.frozen import Json
from harness.model.partition import Column, Mask
from harness.scheduler.cache.node_info import NodeInfo
from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.cache.table import NodeTable
from harness.scheduler.framework.handle import Handle

Vote = Status | bool | None
"""`None` and `True` are success, and `False` is `Status.unschedulable`."""

Refusal = tuple[Mask, Status]
"""The nodes that are refused, and why."""


@dataclass(frozen=True, slots=True)
class Nomination:
    """The result of a `post_filter` that makes room: the scheduler evicts the victims, and holds the node."""

    node: str
    victims: Sequence[PodInfo] = ()


class SchedulerPlugin:
    """The base class of scheduler plugins.

    A plugin takes part in the points whose methods it overrides. To fail an attempt, raise `PluginError`.
    """

    __component__: ClassVar[str] = "scheduler"

    handle: Handle
    """The way to the cluster, from the moment that the plugin is installed."""

    idle: bool = False
    """While this is true, the scheduler calls none of the plugin's methods."""

    def setup(self) -> None:
        """Called once the plugin has its `handle`. The place to start watches."""

    def configured(self, args: Json) -> SchedulerPlugin:
        """The plugin for a profile whose `pluginConfig` has these arguments for it. May raise `ConfigError`."""
        raise ConfigError(f"{type(self).__name__} takes no arguments, as it does not override configured(args)")

    def fork(self) -> Self:
        """The plugin for a copy of the cluster. Dicts, lists and sets are copied, and other attributes shared."""
        return copy_with_containers(self)

    def queue_sort(self, pod: PodInfo) -> Any:
        """A sort key: the pod with the lowest is tried first, and among equals the one that came first."""
        raise NotImplementedError

    def pre_enqueue(self, pod: PodInfo) -> Vote:
        """A refusal keeps the pod out of the queue, and leaves no trace on it."""
        raise NotImplementedError

    def pre_filter(self, pod: PodInfo) -> Vote | Collection[str]:
        """Refuse the pod, `Status.skip()` this plugin's filter, or return the only nodes worth trying."""
        raise NotImplementedError

    def filter(self, pod: PodInfo, node: NodeInfo) -> Vote:
        """Called for each node that the plugins before it have left."""
        raise NotImplementedError

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Iterable[Refusal]:
        """`filter` for all nodes at once. A node in several masks gets all of their reasons."""
        raise NotImplementedError

    def add_pod(self, pod: PodInfo, other: PodInfo, node: NodeInfo) -> None:
        """`filter` is about to be asked as if `other` were on the node: adjust `pod.state`, which is a copy."""
        raise NotImplementedError

    def remove_pod(self, pod: PodInfo, other: PodInfo, node: NodeInfo) -> None:
        """As `add_pod`, for a pod that preemption thinks of evicting."""
        raise NotImplementedError

    def post_filter(self, pod: PodInfo, rejected: Mapping[str, Status]) -> Vote | Nomination:
        """No node is feasible. `None` or a refusal leaves it to the next plugin, and anything else ends the point."""
        raise NotImplementedError

    def pre_score(self, pod: PodInfo, nodes: Sequence[NodeInfo]) -> Vote:
        """Gets the feasible nodes, of which there are at least two. `Status.skip()` skips this plugin's score."""
        raise NotImplementedError

    def score(self, pod: PodInfo, node: NodeInfo) -> int:
        """From 0 to 100, or any number if `normalize_score` brings it there."""
        raise NotImplementedError

    def normalize_score(self, pod: PodInfo, scores: dict[str, int]) -> Mapping[str, int] | None:
        """Return the final scores by node, or change them in place."""
        raise NotImplementedError

    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | int | None:
        """Final scores for all nodes at once, of which the feasible count; or one for all; or `None` to skip."""
        raise NotImplementedError

    def reserve(self, pod: PodInfo, node: NodeInfo) -> Vote:
        """The node is chosen, and the pod counts on it."""
        raise NotImplementedError

    def unreserve(self, pod: PodInfo, node: NodeInfo) -> None:
        """The attempt failed at `reserve` or later. Also called if this plugin's `reserve` never was."""
        raise NotImplementedError

    def permit(self, pod: PodInfo, node: NodeInfo) -> Vote:
        """`Status.wait(timeout)` holds the pod among `handle.waiting_pods`."""
        raise NotImplementedError

    def pre_bind(self, pod: PodInfo, node: NodeInfo) -> Vote:
        """The last work before binding. It may wait, as `permit` may."""
        raise NotImplementedError

    def bind(self, pod: PodInfo, node: NodeInfo) -> Vote:
        """Bind the pod with `handle.api.bind`, or leave it to the next plugin with `Status.skip()`."""
        raise NotImplementedError

    def post_bind(self, pod: PodInfo, node: NodeInfo) -> None:
        """The pod is bound."""
        raise NotImplementedError
