"""Short manifests for tests, as plain dicts that are yours to change.

A node is Ready and roomy, and a pod requests nothing, unless told otherwise. Every workload takes the arguments of
`pod` for its template, and is labelled `app=<name>`.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Mapping, Sequence
from ipaddress import IPv4Network
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from harness.core.errors import suggestion
from harness.model.frozen import Json
from harness.model.manifests import from_models, is_model
from harness.model.quantity import Quantity, parse_quantity

if TYPE_CHECKING:
    from harness.virtual_nodes.vendors import Vendor

__all__ = [
    "config_map",
    "cron_job",
    "daemon_set",
    "deployment",
    "disruption_budget",
    "job",
    "namespace",
    "node",
    "nodes",
    "pod",
    "priority_class",
    "replica_set",
    "service",
    "stateful_set",
    "virtual_node",
]

Manifest = dict[str, Any]
Labels = Mapping[str, str]

_HOSTNAME = "kubernetes.io/hostname"
_ZONE = "topology.kubernetes.io/zone"
_NODE_NETWORK = IPv4Network("172.16.0.0/12")
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_TAINT = re.compile(r"(?P<key>[^=:]+)(?:=(?P<value>[^:]*))?(?::(?P<effect>.*))?")


class PodOptions(TypedDict, total=False):
    """The arguments of `pod`, which every workload takes for its template."""

    cpu: Quantity | None
    memory: Quantity | None
    resources: Mapping[str, Quantity] | None
    """Other requests, such as `{"example.com/gpu": 1}`. They are limits too, as extended resources must be."""
    labels: Labels | None
    annotations: Labels | None
    image: str
    namespace: str
    node: str | None
    """Pins the pod, past the scheduler."""
    node_selector: Labels | None
    tolerations: Sequence[str | Json] | None
    """Each a dict, or `key[=value][:effect]`."""
    priority_class: str | None
    spec: Json | None
    """Any other fields of the pod's spec, in wire format."""


def node(
    name: str,
    cpu: Quantity = 32,
    memory: Quantity = "128Gi",
    labels: Labels | None = None,
    taints: Sequence[str | Json] | None = None,
    *,
    pods: int = 110,
    resources: Mapping[str, Quantity] | None = None,
    annotations: Labels | None = None,
    zone: str | None = None,
) -> Manifest:
    """A Ready node. A taint is a dict, or `key[=value][:effect]`, where the effect defaults to `NoSchedule`."""
    standard: dict[str, Quantity] = {"cpu": cpu, "memory": memory, "ephemeral-storage": "500Gi", "pods": pods}
    capacity = _quantities({**standard, **(resources or {})})
    usual = {_HOSTNAME: name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", _ZONE: zone}
    return _manifest(
        "v1",
        "Node",
        _present(name=name, labels=_present(**usual) | dict(labels or {}), annotations=annotations),
        spec=_present(taints=[{"effect": "NoSchedule"} | _parse_taint(taint) for taint in _several(taints)]),
        status={
            "capacity": capacity,
            "allocatable": dict(capacity),
            "addresses": [{"type": "InternalIP", "address": _address(name)}, {"type": "Hostname", "address": name}],
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
        },
    )


def nodes(
    count: int, zones: int | Sequence[str] | None = None, *, prefix: str = "node", **options: Any
) -> list[Manifest]:
    """`node-0`, `node-1` and so on, dealt in turn over `zones`: their names, or a number for `zone-0`, `zone-1`, ..."""
    if type(count) is not int or count < 0:
        raise ValueError(f"count must be a whole number from 0, got {count!r}")
    if isinstance(zones, int) and zones < 0:
        raise ValueError(f"zones must be names, or a whole number from 0, got {zones!r}")
    if zones and "zone" in options:
        raise TypeError("nodes takes either zones or zone")
    names = [f"zone-{index}" for index in range(zones)] if isinstance(zones, int) else _several(zones)
    placements: list[Manifest] = [{"zone": name} for name in names] or [{}]
    return [node(f"{prefix}-{index}", **(options | placements[index % len(placements)])) for index in range(count)]


def virtual_node(
    name: str,
    vendor: Vendor | str = "cds",
    labels: Labels | None = None,
    *,
    resources: Mapping[str, Quantity] | None = None,
    zone: str | None = None,
) -> Manifest:
    """A practically unlimited node, with the taint and the label of the vendor: `"cds"` or `"aliyun"`."""
    from harness.virtual_nodes.vendors import as_vendor

    vendor = as_vendor(vendor)
    taints = [taint.to_dict() for taint in vendor.taints]
    capacity = {"ephemeral-storage": "1Pi", **(resources or {})}
    return node(
        name, "1M", "1Pi", {**vendor.node_labels, **(labels or {})}, taints, pods=10**6, resources=capacity, zone=zone
    )


def pod(name: str, **options: Unpack[PodOptions]) -> Manifest:
    """A pod with one container, `main`."""
    template = _template(options)
    return _manifest("v1", "Pod", {**_metadata(name, options), **template["metadata"]}, spec=template["spec"])


def deployment(name: str, replicas: int = 1, **options: Unpack[PodOptions]) -> Manifest:
    """A Deployment of pods labelled `app=<name>`."""
    return _workload("Deployment", name, options, replicas=replicas)


def replica_set(name: str, replicas: int = 1, **options: Unpack[PodOptions]) -> Manifest:
    """A ReplicaSet of pods labelled `app=<name>`."""
    return _workload("ReplicaSet", name, options, replicas=replicas)


def stateful_set(name: str, replicas: int = 1, **options: Unpack[PodOptions]) -> Manifest:
    """A StatefulSet whose `serviceName` is its own name."""
    return _workload("StatefulSet", name, options, replicas=replicas, serviceName=name)


def daemon_set(name: str, **options: Unpack[PodOptions]) -> Manifest:
    """A DaemonSet of pods labelled `app=<name>`."""
    return _workload("DaemonSet", name, options)


def job(name: str, completions: int = 1, parallelism: int = 1, **options: Unpack[PodOptions]) -> Manifest:
    """A Job whose pods have the restart policy `Never`."""
    template = _template(options, app=name)
    template["spec"].setdefault("restartPolicy", "Never")
    spec = {"completions": completions, "parallelism": parallelism, "template": template}
    return _manifest("batch/v1", "Job", _metadata(name, options, template), spec=spec)


def cron_job(name: str, schedule: str, **options: Unpack[PodOptions]) -> Manifest:
    """A CronJob whose Jobs are those of `job`."""
    made = job(name, **options)
    spec = {"schedule": schedule, "jobTemplate": {"spec": made["spec"]}}
    return _manifest("batch/v1", "CronJob", made["metadata"], spec=spec)


def service(name: str, port: int = 80, *, selector: Labels | None = None, namespace: str = "default") -> Manifest:
    """A Service for the pods labelled `app=<name>`, unless another selector is given."""
    spec = {"selector": dict(selector or {"app": name}), "ports": [{"port": port}]}
    return _manifest("v1", "Service", {"name": name, "namespace": namespace}, spec=spec)


def disruption_budget(
    name: str,
    *,
    min_available: int | str | None = None,
    max_unavailable: int | str | None = None,
    selector: Labels | None = None,
    namespace: str = "default",
) -> Manifest:
    """A PodDisruptionBudget for the pods labelled `app=<name>`, unless another selector is given."""
    if (min_available is None) == (max_unavailable is None):
        raise TypeError("a disruption budget takes either min_available or max_unavailable")
    spec = _present(minAvailable=min_available, maxUnavailable=max_unavailable)
    spec["selector"] = {"matchLabels": dict(selector or {"app": name})}
    return _manifest("policy/v1", "PodDisruptionBudget", {"name": name, "namespace": namespace}, spec=spec)


def config_map(name: str, data: Labels | None = None, *, namespace: str = "default") -> Manifest:
    return _manifest("v1", "ConfigMap", {"name": name, "namespace": namespace}, data=dict(data or {}))


def namespace(name: str, labels: Labels | None = None) -> Manifest:
    return _manifest("v1", "Namespace", _present(name=name, labels=labels))


def priority_class(name: str, value: int) -> Manifest:
    return _manifest("scheduling.k8s.io/v1", "PriorityClass", {"name": name}, value=value)


def _manifest(api_version: str, kind: str, metadata: Manifest, **content: Any) -> Manifest:
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}


def _metadata(name: str, options: PodOptions, template: Json | None = None) -> Manifest:
    return _present(
        name=name, namespace=options.get("namespace", "default"), labels=template and template["metadata"]["labels"]
    )


def _workload(kind: str, name: str, options: PodOptions, **spec: Any) -> Manifest:
    template = _template(options, app=name)
    spec |= {"selector": {"matchLabels": {"app": template["metadata"]["labels"]["app"]}}, "template": template}
    return _manifest("apps/v1", kind, _metadata(name, options, template), spec=spec)


def _template(options: PodOptions, **labels: str) -> Manifest:
    known = PodOptions.__annotations__
    for name in options:
        if name not in known:
            raise TypeError(
                f'unknown argument "{name}"{suggestion(name, known) or "; give other fields as spec={...}"}'
            )
    lost = [name for name in ("cpu", "memory", "resources", "image") if options.get(name) is not None]
    if lost and "containers" in from_models(options.get("spec") or {}):
        raise TypeError(f'{lost[0]}= is for the container that spec={{"containers": ...}} replaces; set it there')
    others = _quantities(options.get("resources") or {})
    requests = _quantities(_present(cpu=options.get("cpu"), memory=options.get("memory"))) | others
    resources = _present(requests=requests, limits=others)
    spec = _present(
        containers=[_present(name="main", image=options.get("image", "app:1"), resources=resources)],
        nodeName=options.get("node"),
        nodeSelector=options.get("node_selector"),
        tolerations=[_toleration(entry) for entry in _several(options.get("tolerations"))],
        priorityClassName=options.get("priority_class"),
    )
    metadata = _present(labels=labels | dict(options.get("labels") or {}), annotations=options.get("annotations"))
    return {"metadata": metadata, "spec": spec | from_models(options.get("spec") or {})}


def _address(name: str) -> str:
    """A node's IP address, which follows from its name. Names that differ in their last number get neighbours."""
    stem = name.rstrip("0123456789")
    position = zlib.crc32(stem.encode()) + int(name[len(stem) :] or -1)
    return str(_NODE_NETWORK[1 + position % (_NODE_NETWORK.num_addresses - 2)])


def _present(**fields: Any) -> Manifest:
    """Copies of the fields that are neither `None` nor empty."""
    return {key: from_models(value) for key, value in fields.items() if value not in (None, {}, [])}


def _quantities(amounts: Mapping[str, Quantity]) -> dict[str, str]:
    for name, amount in amounts.items():
        try:
            parse_quantity(amount)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return {name: str(amount) for name, amount in amounts.items()}


def _several(entries: Any) -> list[Any]:
    """The entries as a list. One entry where a list was expected is an easy slip, with an obvious meaning."""
    return [entries] if isinstance(entries, (str, Mapping)) or is_model(entries) else list(entries or ())


def _parse_taint(taint: str | Json) -> Manifest:
    if not isinstance(taint, str):
        return dict(from_models(taint))
    match = _TAINT.fullmatch(taint)
    if match is None or match["effect"] not in (None, *_EFFECTS):
        raise ValueError(f"{taint!r} is not key[=value][:effect], with an effect out of {', '.join(_EFFECTS)}")
    return _present(**match.groupdict())


def _toleration(entry: str | Json) -> Manifest:
    parsed = _parse_taint(entry)
    if isinstance(entry, str):
        parsed["operator"] = "Equal" if "value" in parsed else "Exists"
    return parsed
