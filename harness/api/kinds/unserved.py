"""The kinds that a real server has and this one does not."""

from __future__ import annotations

_KINDS = {
    "": "ComponentStatus",
    "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
    "networking.k8s.io": "IPAddress ServiceCIDR",
    "resource.k8s.io": "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice",
}


def is_unserved(group: str, name: str) -> bool:
    """`name` is a kind or its plural."""
    kinds = _KINDS.get(group, "").split()
    return any(name in (kind, kind.lower() + ("es" if kind.endswith("s") else "s")) for kind in kinds)
