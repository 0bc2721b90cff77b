"""Defaults of pods and pod templates."""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache

from harness.api.defaults.common import Defaults, Fields, in_thousandths
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, derived, replace
from harness.model.pods import DEFAULT_SCHEDULER
from harness.model.quantity import format_quantity, parse_quantity

_FILE_MODE = {"defaultMode": 0o644}


def _pull_policy(container: Fields) -> None:
    if "imagePullPolicy" not in container:
        container["imagePullPolicy"] = "Always" if _is_latest(container.get("image", "")) else "IfNotPresent"


@lru_cache(maxsize=1024)
def _is_latest(image: str) -> bool:
    name, _, digest = image.partition("@")
    repository, _, tag = name.rpartition("/")[2].partition(":")
    is_readable = repository != "" and repository == repository.lower() and " " not in name
    return is_readable and (tag == "latest" or not (tag or digest))


def _empty_dir(volume: Fields) -> None:
    if len(volume) == 1:
        volume["emptyDir"] = EMPTY


def _service_account_alias(spec: Fields) -> None:
    if name := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = name


def _pod_ips(status: Fields) -> None:
    """`podIP` is the first of `podIPs`, and wins where they differ."""
    address, addresses = status.get("podIP"), status.get("podIPs")
    if address and not (addresses and addresses[0]["ip"] == address):
        status["podIPs"] = FrozenList([FrozenDict(ip=address)])
    elif addresses and addresses[0]["ip"]:
        status["podIP"] = addresses[0]["ip"]


@derived
def default_spec_of_pod(spec: FrozenDict) -> FrozenDict:
    """What a pod gets and a template does not."""
    fields = dict(spec)
    fields.setdefault("enableServiceLinks", True)
    for key in ("containers", "initContainers"):
        if key in spec:
            fields[key] = _request_limits(spec[key])
            if spec.get("hostNetwork"):
                fields[key] = FrozenList(map(_use_host_ports, fields[key]))
    if spec["terminationGracePeriodSeconds"] < 0:
        fields["terminationGracePeriodSeconds"] = 1
    if spec.get("resources"):
        fields["resources"] = _pod_resources(fields)
    return spec if fields == spec else FrozenDict(fields)


def _request_limits(containers: FrozenList) -> FrozenList:
    if not any("limits" in container["resources"] for container in containers):
        return containers
    return _with_requests(containers)


@derived
def _with_requests(containers: FrozenList) -> FrozenList:
    result = []
    for container in containers:
        resources = container["resources"]
        requests = {**resources.get("limits", EMPTY), **resources.get("requests", EMPTY)}
        is_same = len(requests) == len(resources.get("requests", EMPTY))
        result.append(container if is_same else replace(container, resources=replace(resources, requests=requests)))
    return containers if result == containers else FrozenList(result)


def _use_host_ports(container: FrozenDict) -> FrozenDict:
    ports = [
        replace(port, hostPort=port.get("hostPort", port["containerPort"] or None))
        for port in container.get("ports", ())
    ]
    return replace(container, ports=ports or None)


def _pod_resources(spec: Json) -> FrozenDict:
    """Pod-level limits imply pod-level requests: what the containers request, or else the limit."""
    resources: FrozenDict = spec["resources"]
    limits, requests = dict(resources.get("limits", EMPTY)), dict(resources.get("requests", EMPTY))
    if limits or requests:
        for name, amount in container_totals(spec, "limits").items():
            if name.startswith("hugepages-") and name not in requests:
                limits.setdefault(name, amount)
    if limits:
        totals = {
            name: amount for name, amount in container_totals(spec, "requests").items() if name in ("cpu", "memory")
        }
        supported = {name: amount for name, amount in limits.items() if is_pod_level_resource(name)}
        requests = supported | totals | requests
    return replace(resources, limits=limits or None, requests=requests or None)


def is_pod_level_resource(name: str) -> bool:
    return name in ("cpu", "memory") or name.startswith("hugepages-")


def container_totals(spec: Json, side: str) -> dict[str, str]:
    """The most that a pod's containers request (or are limited to) at any one time, exactly and as quantities."""
    running: dict[str, Fraction] = {}
    peak: dict[str, Fraction] = {}
    notations: dict[str, str] = {}
    stages = [(each, each.get("restartPolicy") == "Always") for each in spec.get("initContainers", ())]
    for container, stays in stages + [(each, True) for each in spec.get("containers", ())]:
        for name, amount in container["resources"].get(side, EMPTY).items():
            if not peak.get(name):
                notations[name] = "binary" if amount.endswith("i") else "decimal"
            total = running.get(name, 0) + parse_quantity(amount)
            peak[name] = max(peak.get(name, total), total)
            if stays:
                running[name] = total
    return {name: format_quantity(amount, notations[name]) for name, amount in peak.items()}


_CONTAINER = ({"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}, _pull_policy)

DEFAULTS: Defaults = {
    "core.v1.PodSpec": (
        {
            "restartPolicy": "Always",
            "terminationGracePeriodSeconds": 30,
            "dnsPolicy": "ClusterFirst",
            "securityContext": EMPTY,
            "schedulerName": DEFAULT_SCHEDULER,
        },
        _service_account_alias,
        in_thousandths("overhead"),
    ),
    "core.v1.PodStatus": (_pod_ips,),
    "core.v1.Container": _CONTAINER,
    "core.v1.EphemeralContainer": _CONTAINER,
    "core.v1.ContainerPort": ({"protocol": "TCP"},),
    "core.v1.ResourceRequirements": (in_thousandths("limits", "requests"),),
    "core.v1.Probe": ({"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3},),
    "core.v1.HTTPGetAction": ({"path": "/", "scheme": "HTTP"},),
    "core.v1.GRPCAction": ({"service": ""},),
    "core.v1.ObjectFieldSelector": ({"apiVersion": "v1"},),
    "core.v1.Volume": (_empty_dir,),
    "core.v1.SecretVolumeSource": (_FILE_MODE,),
    "core.v1.ConfigMapVolumeSource": (_FILE_MODE,),
    "core.v1.DownwardAPIVolumeSource": (_FILE_MODE,),
    "core.v1.ProjectedVolumeSource": (_FILE_MODE,),
    "core.v1.ServiceAccountTokenProjection": ({"expirationSeconds": 3600},),
}
