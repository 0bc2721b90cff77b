"""What a pod is to a Service: an address, some ports and a host name."""

from __future__ import annotations

from typing import NamedTuple

from harness.controllers.framework.fields import omit_empty, status_of
from harness.model import pods
from harness.model.frozen import FrozenDict, Json
from harness.model.objects import Object
from harness.model.resources import is_sidecar

_HEADLESS = "service.kubernetes.io/headless"


class Port(NamedTuple):
    """A port of an endpoint, in a form that can be sorted and hashed."""

    name: str
    port: int
    protocol: str
    app_protocol: str

    def to_json(self) -> Json:
        return omit_empty(name=self.name, port=self.port, protocol=self.protocol, appProtocol=self.app_protocol)

    @classmethod
    def of(cls, port: Json) -> Port:
        return cls(port.get("name", ""), port.get("port", 0), port.get("protocol", "TCP"), port.get("appProtocol", ""))


def has_backends(service: Json) -> bool:
    return bool(service["spec"].get("selector")) and service["spec"].get("type") != "ExternalName"


def families(service: Json) -> list[str]:
    return service["spec"].get("ipFamilies") or ["IPv4"]


def family_of(address: str) -> str:
    return "IPv6" if ":" in address else "IPv4"


def inherited_labels(service: Object) -> dict[str, str]:
    labels = {key: value for key, value in service.labels.items() if key != _HEADLESS}
    return labels | {_HEADLESS: ""} if service["spec"].get("clusterIP") == "None" else labels


def has_address(pod: Object) -> bool:
    status = status_of(pod)
    return bool(status.get("podIP") or status.get("podIPs")) and not pods.is_finished(pod)


def address_of(pod: Object, family: str) -> str | None:
    status = status_of(pod)
    addresses = [entry["ip"] for entry in status.get("podIPs") or ()] or [status.get("podIP")]
    return None if pods.is_finished(pod) else next((ip for ip in addresses if ip and family_of(ip) == family), None)


def ports_of(service: Json, pod: Object) -> tuple[Port, ...]:
    """The Service's ports as this pod serves them, without those whose name none of its containers knows."""
    ports = (Port.of({**port, "port": _target(port, pod)}) for port in service["spec"].get("ports") or ())
    return tuple(sorted(port for port in ports if port.port))


def describe(service: Object, pod: Object) -> dict[str, object]:
    """The fields that an address and an endpoint have in common."""
    spec = pod["spec"]
    return omit_empty(
        hostname=spec.get("subdomain") == service.name and spec.get("hostname"),
        nodeName=spec.get("nodeName"),
        targetRef=FrozenDict(kind="Pod", namespace=pod.namespace, name=pod.name, uid=pod.uid),
    )


def _target(port: Json, pod: Object) -> int:
    target = port.get("targetPort", port["port"])
    if isinstance(target, int):
        return target
    containers = [*pod["spec"]["containers"], *filter(is_sidecar, pod["spec"].get("initContainers") or ())]
    for offered in (each for container in containers for each in container.get("ports") or ()):
        if offered.get("name") == target and offered.get("protocol", "TCP") == port.get("protocol", "TCP"):
            return int(offered["containerPort"])
    return 0
