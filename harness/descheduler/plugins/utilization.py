"""What LowNodeUtilization and HighNodeUtilization share: nodes' usage, and moving pods off some for room on others."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from harness.core.errors import ConfigError
from harness.descheduler.handle import Handle
from harness.descheduler.nodes import taint_text
from harness.descheduler.plugin import PluginArgs
from harness.descheduler.pods import by_rank, requests, total_requests
from harness.descheduler.scope import Namespaces
from harness.model.frozen import EMPTY
from harness.model.objects import Object
from harness.model.resources import Amounts, allocatable, amounts
from harness.model.taints import taints_of, tolerates, tolerations_of

Percentages = Mapping[str, float]
Measure = Callable[[Object], Amounts]


@dataclass(frozen=True, kw_only=True)
class UtilizationArgs(PluginArgs):
    """The arguments that both utilization strategies take."""

    thresholds: Percentages
    number_of_nodes: int = 0
    evictable_namespaces: Namespaces = field(default_factory=Namespaces)

    def validate(self) -> None:
        if self.evictable_namespaces.include:
            raise ConfigError("evictableNamespaces.include: is not supported; only exclude can be set")
        check_percentages("thresholds", self.thresholds)


def check_percentages(key: str, percentages: Percentages) -> None:
    if not percentages:
        raise ConfigError(f"{key}: must name at least one resource")
    for name, value in percentages.items():
        if not 0 <= value <= 100:
            raise ConfigError(f"{key}.{name}: must be a percentage from 0 to 100, got {value}")


def describe(percentages: Percentages) -> str:
    return ", ".join(f"{name} {round(value, 1):g}%" for name, value in percentages.items())


class Usage:
    """What the unfinished pods on a node take, of cpu, memory, pods and the resources that a policy names."""

    def __init__(
        self, node: Object, pods: Sequence[Object], named: Iterable[str] = (), *, measure: Measure | None = None
    ) -> None:
        """Pods take what they request, unless there is a `measure` of what they use."""
        self.node = node
        self.pods = pods
        self._measure = measure or requests
        names = ("cpu", "memory", "pods", *named)
        total = (
            total_requests(pods)
            if measure is None
            else {name: sum(self.amount(pod, name) for pod in pods) for name in names}
        )
        self.used = {name: total.get(name, 0) for name in names}
        self.capacity = allocatable(node) or amounts((node.get("status") or EMPTY).get("capacity"))

    def amount(self, pod: Object, name: str) -> int:
        return 1 if name == "pods" else self._measure(pod).get(name, 0)

    def percent(self, name: str, pod: Object | None = None) -> float:
        """Of all the pods, or of one."""
        capacity = self.capacity.get(name, 0)
        used = self.used[name] if pod is None else self.amount(pod, name)
        return used / capacity * 100 if capacity > 0 else 0.0

    def is_within(self, limits: Percentages) -> bool:
        return all(self.percent(name) <= limit for name, limit in limits.items())

    def cap(self, name: str, targets: Percentages) -> int:
        capacity = self.capacity.get(name, 0)
        return int(targets[name] * 0.01 * capacity) if name in targets else capacity

    def size(self) -> int:
        """Upstream orders nodes by this sum of unlike units, so in effect by their memory."""
        return sum(self.used.values())


class Mover:
    """Evicts pods from sources for as long as the destinations, taken together, have room up to their targets."""

    def __init__(self, handle: Handle, args: UtilizationArgs, destinations: Sequence[Usage], targets: Percentages):
        self._handle = handle
        self._args = args
        self._names = tuple(usage.node.name for usage in destinations)
        self._room = {
            name: sum(usage.cap(name, targets) - usage.used[name] for usage in destinations)
            for name in destinations[0].used
        }
        taints = (taints_of(usage.node) for usage in destinations)
        self._taint_sets = list({tuple(map(taint_text, each)): each for each in taints}.values())
        self._tolerant: dict[str, bool] = {}

    def drain(
        self, source: Usage, pods: Iterable[Object], reason: Callable[[Object], str | None], limit: int | None = None
    ) -> None:
        """Evict by rank while there is a `reason` to."""
        evicted = 0
        ranked = by_rank(pods)
        for pod in ranked:
            self._handle.filter(pod)  # The vote is kept, so a pod that vanishes can't sway that on its siblings.
        for pod in ranked:
            if (why := reason(pod)) is None:
                return
            if obstacle := self._obstacle(pod):
                if self._passes_filter(pod):
                    self._handle.keep(pod, *obstacle)
            elif limit is not None and evicted >= limit:
                if self._handle.admit(pod):
                    message = f"the limit of {limit} from {source.node.name} is reached"
                    self._handle.keep(pod, "evictionLimits.node", message, deferred=True)
            elif self._handle.evict(pod, why, self._names):
                evicted += 1
                for name in self._room:
                    amount = source.amount(pod, name)
                    self._room[name] -= amount
                    source.used[name] -= amount

    def _passes_filter(self, pod: Object) -> bool:
        """A protection says more than the strategy's own obstacles do, so it is what the report names."""
        return self._handle.filter(pod) or self._handle.admit(pod)

    def _obstacle(self, pod: Object) -> tuple[str, str] | None:
        if pod.namespace not in self._args.evictable_namespaces:
            return "evictableNamespaces", f"the namespace {pod.namespace} is excluded"
        if not self._tolerates_a_destination(pod):
            return "taints", "it does not tolerate all the taints of any destination"
        if spent := [name for name, room in self._room.items() if room <= 0]:
            return "room", f"the destinations have no room left for {', '.join(spent)}"
        return None

    def _tolerates_a_destination(self, pod: Object) -> bool:
        """Every taint counts here, `PreferNoSchedule` too, and upstream wants as many tolerations as taints."""
        tolerations = tolerations_of(pod)
        if (key := repr(tolerations)) not in self._tolerant:
            self._tolerant[key] = any(
                len(tolerations) >= len(taints)
                and all(any(tolerates(toleration, taint) for toleration in tolerations) for taint in taints)
                for taints in self._taint_sets
            )
        return self._tolerant[key]


def too_few(count: int, args: UtilizationArgs, thresholds: Percentages) -> str | None:
    """Why the underused nodes are too few to act on, if they are."""
    if count == 0:
        return f"no node is underused (at or below {describe(thresholds)})"
    if count <= args.number_of_nodes:
        return f"{count} underused, which is not more than numberOfNodes ({args.number_of_nodes})"
    return None
