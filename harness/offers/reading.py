"""What Kubernetes objects mean to the engine: pods are tasks, nodes are hosts, and a ConfigMap has the settings."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from harness.core.clock import seconds
from harness.core.errors import suggestion
from harness.model.frozen import EMPTY, Json
from harness.model.node_affinity import REQUIRED, node_affinity_of, suits_node
from harness.model.objects import Key, Object
from harness.model.quantity import milli
from harness.model.resources import Amounts, allocatable, is_sidecar, pod_requests, pod_total, rounded
from harness.model.taints import taints_of, tolerations_of, untolerated
from harness.offers.config import Config
from harness.offers.constraints import HOSTNAME, And, Constraint, Labelled, Leaf
from harness.offers.hosts import Host, Resident
from harness.offers.ports import HIGHEST_PORT, parse_ranges
from harness.offers.resources import Resources
from harness.offers.tasks import Needs, Task, TaskType

T = TypeVar("T")

SCHEDULER_NAME = "offers"
CONFIG_MAP = ("kube-system", "offers")
PREFIX = "offers.kube-harness.io/"
ASSIGNED_PORTS = f"{PREFIX}assigned-ports"

_MAIN_RESOURCES = ("cpu", "memory", "ephemeral-storage", "nvidia.com/gpu")
_REQUESTED_CPU = "requested cpu"
"""A kubelet knows no revocable cpu, so a revocable pod's request must fit beside all the others."""
_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


@dataclass(frozen=True, slots=True)
class NodeRules:
    """A pod's node selector, required node affinity and tolerations, as a constraint. A cordon is one more taint."""

    signature: str
    pod: Object = field(compare=False)
    nodes: Mapping[Key, Object] = field(compare=False)

    @classmethod
    def of(cls, pod: Object, nodes: Mapping[Key, Object]) -> "NodeRules":
        rules = pod["spec"].get("nodeSelector"), node_affinity_of(pod).get(REQUIRED), tolerations_of(pod)
        return cls(json.dumps(rules, sort_keys=True), pod, nodes)

    def allows(self, labels: Mapping[str, str], tasks: Sequence[Labelled] | None) -> bool:
        node = self.nodes["", labels[HOSTNAME]]
        taints = [*taints_of(node), *([_CORDON] if node.get("spec", EMPTY).get("unschedulable") else [])]
        return not untolerated(taints, tolerations_of(self.pod)) and suits_node(self.pod, node)

    def names_host_label(self, key: str) -> bool:
        terms = node_affinity_of(self.pod).get(REQUIRED, EMPTY).get("nodeSelectorTerms", ())
        in_affinity = any(entry["key"] == key for term in terms for entry in term.get("matchExpressions", ()))
        return in_affinity or key in self.pod["spec"].get("nodeSelector", EMPTY)

    def __str__(self) -> str:
        return "node selector, node affinity and tolerations"


def is_ours(pod: Object) -> bool:
    return bool(pod["spec"].get("schedulerName") == SCHEDULER_NAME)


def task_of(pod: Object, nodes: Mapping[Key, Object]) -> Task:
    """Raises `ValueError` for an annotation that makes no sense."""
    found = _read_annotations(pod, _POD_ANNOTATIONS)
    resources = _resources(pod_requests(pod), pods=1)
    if is_revocable := found.get("revocable", False):
        other = {**resources.other, _REQUESTED_CPU: resources.cpu}
        resources = replace(resources, cpu=_revocable_cpu(pod), other=other)
    port_labels = _port_labels(_host_ports(pod))
    constraint: Constraint = NodeRules.of(pod, nodes)
    if port_labels:
        constraint = And(constraint, *(Leaf("task", key, value, "<", 1) for key, value in port_labels.items()))
    ports, spread = found.get("ports", 0), found.get("spread", False)
    return Task(
        pod.uid,
        Needs(resources, ports=ports, revocable=is_revocable, constraint=constraint, spread=spread),
        type=found.get("type", TaskType.BATCH),
        labels={**pod.labels, **port_labels},
        preferred_host=found.get("preferred-host", ""),
        orchestration_id=pod.name,
        pod=pod,
    )


def resident_of(pod: Object, id_: str = "") -> Resident:
    """What any pod takes on its node, whoever put it there."""
    requests, ports = pod_requests(pod), _host_ports(pod)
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
    try:
        found, problem = _read_annotations(node, _NODE_ANNOTATIONS), ""
    except ValueError as error:
        found, problem = {}, str(error)
    room = allocatable(node)
    resources = _resources(room, **{_REQUESTED_CPU: room.get("cpu", 0)})
    ports, revocable_cpu = found.get("port-ranges", ()), found.get("revocable-cpu", 0)
    host = Host(node.name, resources, ports=ports, labels=node.labels, revocable_cpu=revocable_cpu, agent_id=node.uid)
    return host, problem


def config_of(config_map: Object) -> Config:
    """Raises `ValueError`."""
    found = _read_entries(config_map.get("data", EMPTY), _SETTINGS, "data.")
    return Config(**{"".join(f"_{c.lower()}" if c.isupper() else c for c in key): found[key] for key in found})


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
    spec = pod["spec"]
    containers = [*spec["containers"], *filter(is_sidecar, spec.get("initContainers", ()))]
    ports = (port for container in containers for port in container.get("ports", ()))
    return [(port["hostPort"], port.get("protocol", "TCP")) for port in ports if port.get("hostPort")]


def _port_labels(ports: Sequence[tuple[int, str]]) -> dict[str, str]:
    """Labels of a task that no pod can have, by which a `task` leaf keeps two users of a host port apart."""
    return {f"hostPort {port}/{protocol}": "used" for port, protocol in ports}


def _read_annotations(obj: Object, readers: Mapping[str, Callable[[str], Any]]) -> dict[str, Any]:
    own = {key.removeprefix(PREFIX): text for key, text in obj.annotations.items() if key.startswith(PREFIX)}
    return _read_entries(own, readers, f"annotation {PREFIX}")


def _read_entries(entries: Json, readers: Mapping[str, Callable[[str], Any]], prefix: str) -> dict[str, Any]:
    found = {}
    for key, text in entries.items():
        if key not in readers:
            hint = suggestion(key, readers) or f"; the known ones are {', '.join(readers)}"
            raise ValueError(f"{prefix}{key} is unknown{hint}")
        try:
            found[key] = readers[key](text)
        except ValueError as error:
            raise ValueError(f'{prefix}{key}: invalid value "{text}": {error}') from None
    return found


def _one_of(choices: Mapping[str, T]) -> Callable[[str], T]:
    def read(text: str) -> T:
        if text not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return choices[text]

    return read


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) <= HIGHEST_PORT):
        raise ValueError(f"must be a whole number from 0 to {HIGHEST_PORT}")
    return int(text)


def _cpu(text: str) -> int:
    if milli(text) < 0:
        raise ValueError("must not be negative")
    return milli(text)


_flag = _one_of({"true": True, "false": False})
_POD_ANNOTATIONS: dict[str, Callable[[str], Any]] = {
    "type": _one_of({each.value: each for each in TaskType}),
    "ports": _count,
    "revocable": _flag,
    "spread": _flag,
    "preferred-host": str,
    "assigned-ports": str,
}
_NODE_ANNOTATIONS: dict[str, Callable[[str], Any]] = {"port-ranges": parse_ranges, "revocable-cpu": _cpu}
_SETTINGS: dict[str, Callable[[str], Any]] = {
    "hostReservation": _flag,
    "scarceGpus": _flag,
    "taskDequeueLimit": _count,
    "offerDequeueLimit": _count,
    "preferredHostDeadline": seconds,
    "leaseDuration": seconds,
}
