"""The Service `default/kubernetes` with its Endpoints and its EndpointSlice, which the API server keeps for itself.

They enter their tables as if they had always been there: that is no write, takes no version and draws no uid, so
nothing else in a run depends on them. One that is deleted comes back.
"""

from __future__ import annotations

from functools import partial
from hashlib import blake2b

from harness.api.server import ApiServer
from harness.api.store import Table
from harness.api.uids import format_uid
from harness.core.errors import Failure
from harness.model.objects import Object, as_object, key_of, with_metadata

_KEY = ("default", "kubernetes")
_ADDRESS = "192.0.2.1"  # From the range kept for documentation, so that it leads nowhere.
_PORT = {"name": "https", "port": 6443, "protocol": "TCP"}
_RECONCILE_SECONDS = 10


def _manifest(api_version: str, kind: str, labels: dict[str, str], **content: object) -> Object:
    metadata = {"name": _KEY[1], "namespace": _KEY[0], "labels": labels}
    return as_object({"kind": kind, "apiVersion": api_version, "metadata": metadata, **content})


_MANIFESTS = {
    "services": _manifest(
        "v1",
        "Service",
        {"component": "apiserver", "provider": "kubernetes"},
        spec={
            "ports": [{"name": "https", "protocol": "TCP", "port": 443, "targetPort": _PORT["port"]}],
            "clusterIP": "10.96.0.1",
            "clusterIPs": ["10.96.0.1"],
            "type": "ClusterIP",
            "sessionAffinity": "None",
            "ipFamilies": ["IPv4"],
            "ipFamilyPolicy": "SingleStack",
            "internalTrafficPolicy": "Cluster",
        },
        status={"loadBalancer": {}},
    ),
    "endpoints": _manifest(
        "v1",
        "Endpoints",
        {"endpointslice.kubernetes.io/skip-mirror": "true"},
        subsets=[{"addresses": [{"ip": _ADDRESS}], "ports": [_PORT]}],
    ),
    "endpointslices.discovery.k8s.io": _manifest(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        {"kubernetes.io/service-name": _KEY[1]},
        addressType="IPv4",
        endpoints=[{"addresses": [_ADDRESS], "conditions": {"ready": True}}],
        ports=[_PORT],
    ),
}
_UIDS = {resource: format_uid(blake2b(resource.encode(), digest_size=16).hexdigest()) for resource in _MANIFESTS}


def provide(server: ApiServer, timestamp: str) -> None:
    """Have each object enter its table when that is first asked for."""
    for resource in _MANIFESTS:
        server.store.on_first_use[resource] = partial(_fill, server, resource, timestamp)


def carry_over(original: ApiServer, fork: ApiServer) -> None:
    """Go on in a fork that has been given the original's objects."""
    provide(fork, original.namespaces["", "default"]["metadata"]["creationTimestamp"])
    for resource in _MANIFESTS:
        if resource in original.store.tables:
            del fork.store.on_first_use[resource]
            _keep(fork, resource)


def is_untouched(obj: Object) -> bool:
    """Whether this is one of the three, and nobody has written to it."""
    return obj["metadata"].get("resourceVersion") == "1" and obj.uid in _UIDS.values()


def _fill(server: ApiServer, resource: str, timestamp: str, table: Table) -> None:
    identity = {"uid": _UIDS[resource], "resourceVersion": "1", "creationTimestamp": timestamp}
    table.set(_KEY, with_metadata(_MANIFESTS[resource], **identity))
    _keep(server, resource)


def _keep(server: ApiServer, resource: str) -> None:
    table = server.store.table(resource)

    def restore() -> None:
        if _KEY in table.objects:
            return
        try:
            server.create_itself(_MANIFESTS[resource])
        except Failure:  # A quota or a webhook may refuse it.
            server.runtime.loop.call_later(_RECONCILE_SECONDS, restore)

    def on_change(old: Object | None, new: Object | None) -> None:
        if new is None and old is not None and key_of(old) == _KEY:
            server.runtime.loop.call_later(_RECONCILE_SECONDS, restore)

    table.subscribe(on_change)
    if _KEY not in table.objects:
        server.runtime.loop.call_later(_RECONCILE_SECONDS, restore)
