"""How many more replicas fit, and how many nodes some pods need, by the scheduler's own filters."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import count, islice

from harness.autoscaling.nodes.groups import zone_of
from harness.autoscaling.nodes.scale_up import add_with_daemons, daemon_pods
from harness.capacity.answers import Need, Placement, Room
from harness.capacity.demands import Demand
from harness.capacity.shapes import NodeShape
from harness.cluster import Cluster, wiring_of
from harness.model.frozen import dig
from harness.model.node_affinity import REQUIRED
from harness.model.objects import Object, full_name, with_metadata
from harness.model.pods import scheduler_name
from harness.model.resources import pod_requests
from harness.model.storage import claim_name
from harness.scheduler.scheduling.simulation import Fit, Simulation

MOST_ROUNDS = 10_000
"""Counting stops after the filters have been asked this often, as a virtual node never fills up."""


def room_for(cluster: Cluster, demand: Demand) -> Room:
    """Place replicas until one fits nowhere. None preempts."""
    pod = demand.pod
    by_node = Counter[str]()
    replicas = _replicas(pod)
    limit = None
    at_once = _replicas_are_independent(cluster, pod)
    with wiring_of(cluster).scheduler.simulate() as simulation:
        _check_scheduler(simulation, pod)
        probe = next(replicas)
        for _ in range(MOST_ROUNDS):
            fit = simulation.fit(probe)
            first = fit.first()
            if first is None:
                limit = fit.message()
                break
            for node in fit.nodes() if at_once else [first]:
                simulation.place(next(replicas), node)
                by_node[node] += 1
    return Room(demand.workload, by_node.total(), dict(by_node.most_common()), limit)


def nodes_for(cluster: Cluster, demands: Sequence[Demand], shape: NodeShape | None) -> Need:
    """First fit, with the largest pods first. A pod that fits nowhere gets a new node, if that helps."""
    wiring = wiring_of(cluster)
    daemons = daemon_pods(wiring.api)
    placements = {demand.workload: Placement(demand.workload) for demand in demands}
    left = []
    with wiring.scheduler.simulate() as simulation:
        growth = _Growth(simulation, shape, daemons)
        for demand in sorted(demands, key=lambda demand: _size(demand.pod), reverse=True):
            _check_scheduler(simulation, demand.pod)
            placements[demand.workload].wanted += demand.replicas
            replicas = deque(islice(_replicas(demand.pod), demand.replicas))
            growth.place(replicas, placements[demand.workload])
            left.append((replicas, placements[demand.workload]))
        for replicas, placement in left:  # A pod's affinity may be to one that came after it.
            placement.reason = growth.place(replicas, placement) or placement.reason
    zones = Counter(filter(None, map(zone_of, growth.added.values())))
    return Need(len(growth.added), dict(sorted(zones.items())), list(placements.values()))


class _Growth:
    """A simulation to which nodes of one shape are added as pods need them."""

    def __init__(self, simulation: Simulation, shape: NodeShape | None, daemons: Sequence[Object]) -> None:
        self.added: dict[str, Object] = {}
        self._simulation = simulation
        self._shape = shape
        self._daemons = daemons

    def place(self, replicas: deque[Object], placement: Placement) -> str | None:
        """Takes from `replicas` those that find a node. Returns why the rest do not."""
        while replicas:
            fit = self._simulation.fit(replicas[0])
            node = fit.first()
            if node is None:
                node, reason = self._add_node_for(replicas[0], fit)
                if node is None:
                    return reason
            self._simulation.place(replicas.popleft(), node)
            if node in self.added:
                placement.on_new_nodes += 1
            else:
                placement.on_present_nodes += 1
        return None

    def _add_node_for(self, pod: Object, refusal: Fit) -> tuple[str | None, str | None]:
        """The new node, in the zone with the fewest new ones where it helps, or else why none does."""
        if self._shape is None:
            return None, refusal.message()
        sizes = Counter(map(zone_of, self.added.values()))
        reasons: dict[str, None] = {}
        for zone in sorted(self._shape.zones, key=lambda zone: sizes[zone]):
            node = self._shape.node(f"node-to-be-added-{len(self.added)}", zone)
            with self._simulation.attempt() as attempt:
                add_with_daemons(self._simulation, node, self._daemons)
                fit = self._simulation.fit(pod)
                if fit.first([node.name]):
                    attempt.keep()
                    self.added[node.name] = node
                    return node.name, None
                reasons |= dict.fromkeys(fit.reasons(node.name))
        return None, f"a new node would not take it: {', '.join(reasons)}"


def _replicas(pod: Object) -> Iterator[Object]:
    for number in count():
        name = f"{pod.name}-replica-{pod.uid}-{number}"
        yield with_metadata(pod, name=name, uid=name, deletionTimestamp=None)


def _size(pod: Object) -> tuple[float, float]:
    requests = pod_requests(pod)
    return requests.get("cpu", 0), requests.get("memory", 0)


def _check_scheduler(simulation: Simulation, pod: Object) -> None:
    if not simulation.knows(pod):
        advice = "give its profile with --scheduler-config"
        raise ValueError(f'{full_name(pod)} is for the scheduler "{scheduler_name(pod)}"; {advice}')


def _replicas_are_independent(cluster: Cluster, pod: Object) -> bool:
    """Whether a replica on one node can't change the verdict on another, so that all nodes can be filled at once."""
    spec = pod["spec"]
    wiring = wiring_of(cluster)
    return not (
        any(dig(spec, ("affinity", key, REQUIRED)) for key in ("podAffinity", "podAntiAffinity"))
        or any(each["whenUnsatisfiable"] == "DoNotSchedule" for each in spec.get("topologySpreadConstraints", ()))
        or any(claim_name(pod, volume) for volume in spec.get("volumes", ()))
        or wiring.settings.scheduler_config is not None
        or wiring.api.objects("PlacementPolicy")
    )
