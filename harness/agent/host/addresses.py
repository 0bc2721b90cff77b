"""Pod addresses: from the node's `podCIDR` if it has one, and otherwise from one range for the whole cluster."""

from __future__ import annotations

from ipaddress import ip_address, ip_network

_CLUSTER_RANGE = (0x0AF40000, 0x0B000000)  # 10.244.0.0 to the end of 10.0.0.0/8


class Addresses:
    """The addresses that pods hold, each with its pod's uid."""

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}
        self._ranges: dict[str, tuple[int, int]] = {"": _CLUSTER_RANGE}
        self._cursors: dict[str, int] = {}

    def reserve(self, address: str, uid: str) -> None:
        self._owners[address] = uid

    def release(self, address: str, uid: str) -> None:
        if self._owners.get(address) == uid:
            del self._owners[address]

    def take(self, cidr: str, uid: str) -> str | None:
        """The next free address, going round so that a released one is not reused soon. `None` if all are taken."""
        first, end = self._ranges.get(cidr) or self._parse(cidr)
        size = end - first - 3  # Less the network, its gateway and the broadcast address.
        cursor = self._cursors.get(cidr, 0)
        for offset in range(cursor, cursor + size):
            number = first + 2 + offset % size
            address = _format(number)
            # The cluster's range is used as if it were many of 256 addresses, each with its own three exceptions.
            is_usable = bool(cidr) or 1 < number % 256 < 255
            if is_usable and address not in self._owners:
                self._owners[address] = uid
                self._cursors[cidr] = (offset + 1) % size
                return address
        return None

    def _parse(self, cidr: str) -> tuple[int, int]:
        try:
            network = ip_network(cidr, strict=False)
            self._ranges[cidr] = int(network.network_address), int(network.broadcast_address) + 1
        except ValueError:  # Only a loaded node can have such a range.
            self._ranges[cidr] = _CLUSTER_RANGE
        return self._ranges[cidr]


def _format(number: int) -> str:
    if number >> 32:
        return str(ip_address(number))
    return f"{number >> 24}.{number >> 16 & 255}.{number >> 8 & 255}.{number & 255}"
