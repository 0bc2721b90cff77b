"""What Kubernetes objects mean to the engine: pods are tasks, and nodes are hosts."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from harness.model.frozen import EMPTY
from harness.model.node_affinity import REQUIRED, node_affinity_of, required_terms, suits_node
from harness.model.nodes import CORDON_TAINT, is_cordoned
from harness.model.objects import Key, Object
from harness.model.ports import host_ports
from harness.model.resources import Amounts, allocatable, pod_requests, pod_total, rounded
from harness.model.taints import taints_of, tolerations_of, untolerated
from harness.offers.constraints import HOSTNAME, And, Constraint, Labelled, Leaf
from harness.offers.hosts import Host, Resident
from harness.offers.ports import parse_ranges
from harness.offers.resources import Resources
from harness.offers.settings import PREFIX, NodeAnnotations, PodAnnotations, read_annotations
from harness.offers.tasks import Needs, Task
from harness.scheduler import Handle, PodInfo

SCHEDULER_NAME = "offers"
ASSIGNED_PORTS = f"{PREFIX}assigned-ports"

_MAIN_RESOURCES = ("cpu", "memory", "ephemeral-storage", "nvidia.com/gpu")
_REQUESTED_CPU = "requested cpu"
"""A kubelet knows no revocable cpu, so a revocable pod's request must fit beside all the others."""


@dataclass(frozen=True, slots=True)
class NodeRules:
    """A pod's node selector, required node affinity and tolerations, as a constraint. A cordon is one more taint."""

    signature: str
    pod: Object = field(compare=False)
    nodes: Mapping[Key, Object] = field(compare=False)

    @classmethod
    def of(cls, pod: Object, nodes: Mapping[Key, Object]) -> NodeRules:
        rules = pod["spec"].get("nodeSelector"), node_affinity_of(pod).get(REQUIRED), tolerations_of(pod)
        return cls(json.dumps(rules, sort_keys=True), pod, nodes)

    def allows(self, labels: Mapping[str, str], tasks: Sequence[Labelled] | None) -> bool:
        node = self.nodes["", labels[HOSTNAME]]
        taints = [*taints_of(node), CORDON_TAINT] if is_cordoned(node) else taints_of(node)
        return not untolerated(taints, tolerations_of(self.pod)) and suits_node(self.pod, node)

    def names_host_label(self, key: str) -> bool:
        terms = required_terms(self.pod) or ()
        in_affinity = any(entry.key == key for term in terms for entry in term.labels.requirements)
        return in_affinity or key in self.pod["spec"].get("nodeSelector", EMPTY)

    def __str__(self) -> str:
        return "node selector, node affinity and tolerations"


def is_ours(pod: Object) -> bool:
    return bool(pod["spec"].get("schedulerName") == SCHEDULER_NAME)


def expected_pods(handle: Handle) -> list[PodInfo]:
    """The other scheduler's pods that are not bound yet, but have room on their `node_name`.

    The engine knows no priorities, so a nominated pod keeps its room against every task. One that took it would be
    preempted in its turn, and its replacement too, without end.
    """
    return [*handle.assumed_pods, *(pod for pod in handle.nominated_pods if not is_ours(pod.object))]


def task_of(pod: Object, nodes: Mapping[Key, Object]) -> Task:
    """Raises `ValueError` for an annotation that makes no sense."""
    found = read_annotations(PodAnnotations, pod)
    resources = _resources(pod_requests(pod), pods=1)
    if found.revocable:
        other = {**resources.other, _REQUESTED_CPU: resources.cpu}
        resources = replace(resources, cpu=_revocable_cpu(pod), other=other)
    port_labels = _port_labels(_host_ports(pod))
    constraint: Constraint = NodeRules.of(pod, nodes)
    if port_labels:
        constraint = And(constraint, *(Leaf("task", key, value, "<", 1) for key, value in port_labels.items()))
    return Task(
        pod.uid,
        Needs(resources, ports=found.ports, revocable=found.revocable, constraint=constraint, spread=found.spread),
        type=found.type,
        labels={**pod.labels, **port_labels},
        preferred_host=found.preferred_host,
        orchestration_id=pod.name,
        pod=pod,
    )


def resident_of(pod: Object, id_: str = "") -> Resident:
    """What any pod takes on its node, whoever put it there."""
    requests = pod_requests(pod)
    ports = _host_ports(pod)
    with suppress(ValueError):
        assigned = parse_ranges(pod.annotations.get(ASSIGNED_PORTS, ""))
        ports += [(port, "TCP") for each in assigned for port in range(each.begin, each.end)]
    resources = _resources(requests, **{"pods": 1, _REQUESTED_CPU: requests.get("cpu", 0)})
    is_revocable = is_ours(pod) and pod.annotations.get(f"{PREFIX}revocable") == "true"
    labels = {**pod.labels, **_port_labels(ports)}
    revocable_cpu = _revocable_cpu(pod) if is_revocable else 0
    return Resident(id_ or pod.uid, labels, resources, revocable_cpu, [port for port, _ in ports])


def host_of(node: Object) -> tuple[Host, str]:
    """The host, and what is wrong with the node's annotations. If anything is, it has no ports and no revocable cpu."""
    problem = ""
    try:
        found = read_annotations(NodeAnnotations, node)
    except ValueError as error:
        found = NodeAnnotations()
        problem = str(error)
    room = allocatable(node)
    resources = _resources(room, **{_REQUESTED_CPU: room.get("cpu", 0)})
    host = Host(
        node.name,
        resources,
        ports=found.port_ranges,
        labels=node.labels,
        revocable_cpu=found.revocable_cpu,
        agent_id=node.uid,
    )
    return host, problem


def ignored_fields(pod: Object) -> Iterator[str]:
    """What would limit the default scheduler's choice of a node, and does not limit the engine's."""
    spec = pod["spec"]
    for name in ("podAffinity", "podAntiAffinity"):
        if REQUIRED in spec.get("affinity", EMPTY).get(name, EMPTY):
            yield f"spec.affinity.{name}"
    if any(rule.get("whenUnsatisfiable") == "DoNotSchedule" for rule in spec.get("topologySpreadConstraints", ())):
        yield "spec.topologySpreadConstraints"
    if any("persistentVolumeClaim" in volume or "ephemeral" in volume for volume in spec.get("volumes", ())):
        yield "the claims in spec.volumes"


def _resources(amounts: Amounts, **extra: int) -> Resources:
    other = {name: max(amount, 0) for name, amount in amounts.items()} | extra
    cpu, memory, disk, gpu = (other.pop(name, 0) for name in _MAIN_RESOURCES)
    return Resources(cpu, memory, disk, gpu, other)


def _revocable_cpu(pod: Object) -> int:
    return max(rounded(pod_total(pod["spec"], "limits")).get("cpu", 0), pod_requests(pod).get("cpu", 0))


def _host_ports(pod: Object) -> list[tuple[int, str]]:
    """The engine knows no addresses, so a port is taken on all of them."""
    return [(each.port, each.protocol) for each in host_ports(pod)]


def _port_labels(ports: Sequence[tuple[int, str]]) -> dict[str, str]:
    """Labels of a task that no pod can have, by which a `task` leaf keeps two users of a host port apart."""
    return {f"hostPort {port}/{protocol}": "used" for port, protocol in ports}
