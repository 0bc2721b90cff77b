"""`NodeShape`: what the nodes are like that a cluster would get more of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness import make
from harness.autoscaling.nodes.groups import zone_of
from harness.cluster import Cluster
from harness.core.errors import NotFound
from harness.model.frozen import Json
from harness.model.objects import Object, as_object
from harness.model.taints import taints_of

_PASSING_TAINTS = ("node.kubernetes.io/", "ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler")


class NodeShape(NamedTuple):
    """The zones that new nodes may be in, and a function from a name and a zone to a node."""

    zones: Sequence[str | None]
    node: Callable[[str, str | None], Object]


def shape_of_options(cluster: Cluster, options: Json) -> NodeShape:
    """From the arguments of `make.nodes`. With no `zones`, those of the cluster."""
    rest = dict(options)
    given = [rest.pop("zone")] if "zone" in rest and "zones" not in rest else rest.pop("zones", None)
    if "zone" in rest:
        raise ValueError("--node takes zone or zones, not both")
    if isinstance(given, int):  # So many of the cluster's, if it has any.
        given = (list(filter(None, _zones(cluster))) or [f"zone-{index}" for index in range(given)])[:given]
    return NodeShape(given or _zones(cluster), lambda name, zone: as_object(make.node(name, zone=zone, **rest)))


def shape_of_node(cluster: Cluster, name: str) -> NodeShape:
    """Healthy copies of a node, in any of the cluster's zones."""
    try:
        model = cluster.get("Node", name)
    except NotFound as error:
        advice = "--node takes the name of a node to copy, or a shape such as '{cpu: 8, memory: 32Gi}'"
        raise ValueError(f"{advice}: {error.message}") from None
    taints = [taint for taint in taints_of(model) if not taint["key"].startswith(_PASSING_TAINTS)]
    status = {key: model.get("status", {}).get(key, {}) for key in ("capacity", "allocatable")}

    def node(name: str, zone: str | None) -> Object:
        renamed = {model.labels.get("kubernetes.io/hostname"): name, zone_of(model): zone}
        labels = {key: renamed.get(value) or value for key, value in model.labels.items()}
        made = make.node(name, labels=labels, taints=taints)
        return as_object(made | {"status": made["status"] | status})

    return NodeShape(_zones(cluster) if zone_of(model) else [None], node)


def _zones(cluster: Cluster) -> Sequence[str | None]:
    zones = sorted(set(filter(None, map(zone_of, cluster.list("Node")))))
    return zones or [None]
