"""Host ports: which ones a pod takes on its node, and when two of them conflict."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from harness.model.frozen import Json
from harness.model.resources import is_sidecar

ANY_ADDRESS = "0.0.0.0"


class HostPort(NamedTuple):
    """A port of a node that a container listens on."""

    protocol: str
    port: int
    address: str

    def conflicts_with(self, other: HostPort) -> bool:
        if self.port != other.port or self.protocol != other.protocol:
            return False
        return self.address == other.address or ANY_ADDRESS in (self.address, other.address)


def host_ports(pod: Json) -> Sequence[HostPort]:
    """The host ports of a pod's sidecars and containers. Other init containers end, so theirs don't count."""
    spec = pod["spec"]
    containers = spec["containers"]
    if "initContainers" in spec:
        containers = [*filter(is_sidecar, spec["initContainers"] or ()), *containers]
    ports = [
        HostPort(port.get("protocol") or "TCP", port["hostPort"], port.get("hostIP") or ANY_ADDRESS)
        for container in containers
        for port in container.get("ports") or ()
        if port.get("hostPort")
    ]
    return ports or ()
