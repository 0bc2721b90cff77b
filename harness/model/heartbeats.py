"""How a node says that it has stopped sending heartbeats.

Renewing a Lease every few seconds would make idle time expensive. So a node that fails marks its Lease once, with the
time of its last heartbeat in `renewTime`, and a node without the mark is healthy.
"""

from __future__ import annotations

from harness.model.objects import Object

LEASE_NAMESPACE = "kube-node-lease"
SILENT = "kube-harness.io/silent"


def is_silent(lease: Object | None) -> bool:
    return lease is not None and lease.namespace == LEASE_NAMESPACE and lease.annotations.get(SILENT) == "true"
