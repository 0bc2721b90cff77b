"""`NodeGroup`: nodes of one shape, and `Provider`: the cloud that starts them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from itertools import count
from typing import Any, NamedTuple

from harness.api import Api
from harness.core.action import Action
from harness.core.clock import Duration, format_duration, seconds
from harness.core.errors import Failure, suggestion
from harness.core.workqueue import Backoff
from harness.model.frozen import Json
from harness.model.objects import Object, as_object

GROUP_LABEL = "kube-harness.io/node-group"
MAX_PROVISION_TIME = 15 * 60
_ZONE_LABEL = "topology.kubernetes.io/zone"
_BACKOFF = Backoff(5 * 60, 30 * 60)
_BACKOFF_RESET = 3 * 3600


@dataclass
class NodeGroup:
    """A group's bounds and the shape of its nodes, and how it has fared. Times are seconds on the cluster's clock."""

    name: str
    min_size: int
    max_size: int
    starts_in: float
    prefix: str
    zones: Sequence[str | None]
    make_node: Callable[..., Json]
    """Takes a name and a `zone`."""
    next_number: int = 0
    failures: int = 0
    backoff_ends: float = 0

    def node(self, name: str, zone: str | None) -> Object:
        return as_object(self.make_node(name, zone=zone))

    def zones_by_size(self, nodes: Iterable[Object]) -> list[str | None]:
        """Those with the fewest of these nodes first."""
        sizes = Counter(zone_of(node) for node in nodes)
        return sorted(self.zones, key=lambda zone: sizes[zone])

    def back_off(self, now: float) -> None:
        if self.failures and now < self.backoff_ends:
            return
        self.failures = 1 if now - self.backoff_ends > _BACKOFF_RESET else self.failures + 1
        self.backoff_ends = now + _BACKOFF.delay(self.failures)


def read_group(
    name: str, min_size: int, max_size: int, starts_in: Duration, make_node: Callable[..., Json], options: Json
) -> NodeGroup:
    """Check the arguments of `cluster.node_group`. `options` are those of `make.nodes`."""
    if not isinstance(name, str) or not name:
        raise TypeError(f"a node group's name is text, got {name!r}")
    if type(min_size) is not int or type(max_size) is not int or not 0 <= min_size <= max_size:
        raise ValueError(f"sizes are whole numbers with 0 <= min_size <= max_size, got {min_size!r} and {max_size!r}")
    if (delay := seconds(starts_in)) > MAX_PROVISION_TIME:
        longest = format_duration(MAX_PROVISION_TIME)
        raise ValueError(f"starts_in is at most {longest}, after which the autoscaler gives up; got {starts_in!r}")
    if "count" in options:
        raise TypeError("a node group takes min_size and max_size in place of count")
    if options.get("zones") and "zone" in options:
        raise TypeError("a node group takes either zones or zone")
    known = ["zones", "prefix", *signature(make_node).parameters]
    for key in options:
        if key not in known:
            raise TypeError(f'a node group has no argument "{key}"{suggestion(key, known)}')
    shape = deepcopy(dict(options))
    prefix = shape.pop("prefix", name)
    zones = _zone_names(shape.pop("zones", None)) or [shape.pop("zone", None)]
    shape["labels"] = {**(shape.get("labels") or {}), GROUP_LABEL: name}
    return NodeGroup(name, min_size, max_size, delay, prefix, zones, partial(make_node, **shape))


def _zone_names(zones: Any) -> list[str]:
    if not isinstance(zones, int):
        return [zones] if isinstance(zones, str) else list(zones or ())
    if zones < 0:
        raise ValueError(f"zones must be names, or a whole number from 0, got {zones!r}")
    return [f"zone-{index}" for index in range(zones)]


def zone_of(node: Object) -> str | None:
    zone: str | None = node.labels.get(_ZONE_LABEL)
    return zone


def by_group(node: Object) -> Sequence[str]:
    return [node.labels[GROUP_LABEL]] if GROUP_LABEL in node.labels else ()


class Upcoming(NamedTuple):
    """A node that has been asked for."""

    node: Object
    due: float
    is_too_slow: bool
    """At `due` it does not join, but is given up."""


class Provider:
    """The groups, and the nodes that are on their way."""

    def __init__(self) -> None:
        self.groups: dict[str, NodeGroup] = {}
        self.upcoming: dict[str, Upcoming] = {}

    def start(self, api: Api, on_change: Callable[[], object]) -> None:
        self._api = api
        self._on_change = on_change
        self._members = api.index("Node", by_group)
        for upcoming in self.upcoming.values():
            self._await(upcoming)

    def fork(self) -> Provider:
        twin = Provider()
        twin.groups = {name: replace(group) for name, group in self.groups.items()}
        twin.upcoming = dict(self.upcoming)
        return twin

    def members(self, group: NodeGroup) -> Collection[Object]:
        return self._members[group.name]

    def present_and_upcoming(self, group: NodeGroup) -> list[Object]:
        coming = (each.node for each in self.upcoming.values() if each.node.labels[GROUP_LABEL] == group.name)
        return [*self.members(group), *coming]

    def new_nodes(self, group: NodeGroup, zones: Iterable[str | None]) -> list[Object]:
        """The manifests of the group's next nodes, one for each zone given. `take_names` makes the names final."""
        names = (f"{group.prefix}-{number}" for number in count(group.next_number))
        free = (name for name in names if name not in self.upcoming and self._api.find("Node", name) is None)
        return [group.node(next(free), zone) for zone in zones]

    def missing_nodes(self, group: NodeGroup) -> list[Object]:
        """Those that the group lacks for its `min_size`."""
        nodes = self.present_and_upcoming(group)
        zones = []
        while len(nodes) < group.min_size:
            zones.append(group.zones_by_size(nodes)[0])
            nodes.append(group.node(group.prefix, zones[-1]))
        return self.new_nodes(group, zones)

    def take_names(self, group: NodeGroup, nodes: Sequence[Object]) -> None:
        if nodes:
            group.next_number = int(nodes[-1].name.rpartition("-")[2]) + 1

    def grow(self, group: NodeGroup, nodes: Sequence[Object]) -> int:
        """Ask for these nodes, and return how many are on their way. A group that gives fewer backs off."""
        action = Action("autoscaler.scale_up", self._api.actor, name=group.name, object=nodes[0], nodes=nodes)
        try:
            granted = nodes[: self._api.reactors.step(action, lambda: len(nodes), _as_count)]
        except Failure:
            granted = []
        self.take_names(group, granted)
        started = sum(self._start_node(group, node) for node in granted)
        if started < len(nodes):
            group.back_off(self._api.clock.elapsed)
        return started

    def _start_node(self, group: NodeGroup, node: Object) -> bool:
        action = Action("autoscaler.start_node", self._api.actor, name=group.name, object=node, node=node.name)
        try:
            delay = self._api.reactors.step(action, lambda: float(group.starts_in), _as_delay)
        except Failure:
            return False
        due = self._api.clock.elapsed + min(delay, MAX_PROVISION_TIME)
        self.upcoming[node.name] = Upcoming(node, due, is_too_slow=delay > MAX_PROVISION_TIME)
        self._await(self.upcoming[node.name])
        return True

    def _await(self, upcoming: Upcoming) -> None:
        self._api.loop.call_later(upcoming.due - self._api.clock.elapsed, partial(self._register, upcoming))

    def _register(self, upcoming: Upcoming) -> None:
        node = upcoming.node
        del self.upcoming[node.name]
        self._on_change()
        if upcoming.is_too_slow:
            self._give_up(node, "ScaleUpTimedOut", f"did not register within {format_duration(MAX_PROVISION_TIME)}")
            return
        try:
            self._api.create(node)
        except Failure as failure:
            self._give_up(node, "ScaleUpFailed", f"could not register: {failure}")

    def _give_up(self, node: Object, reason: str, problem: str) -> None:
        group = self.groups[node.labels[GROUP_LABEL]]
        group.back_off(self._api.clock.elapsed)
        self._api.event(node, "Warning", reason, f"a node of the group {group.name} {problem}")


def _as_count(value: object) -> int | None:
    return value if type(value) is int and value >= 0 else None


def _as_delay(value: Any) -> float | None:
    try:
        return float(seconds(value))
    except (TypeError, ValueError):
        return None
