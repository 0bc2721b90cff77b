"""The nodes of a scenario: making them, at the start or on the way, and choosing some for a step."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import make
from harness.cluster import Cluster, wiring_of
from harness.model.conditions import holds
from harness.model.frozen import Json
from harness.model.heartbeats import LEASE_NAMESPACE, is_silent
from harness.model.manifests import Manifest
from harness.model.nodes import is_cordoned
from harness.model.objects import Object
from harness.scenario import selection, shapes
from harness.scenario.node_names import NodeNames
from harness.scenario.shapes import NATURAL, TEXT, as_list, record, short_or
from harness.scenario.stage import Stage

_GROUP = record(
    "name",
    name=TEXT,
    count=NATURAL | {"description": "With a count, the nodes are NAME-0, NAME-1 and so on"},
    **shapes.NODE_OPTIONS,
)
NODES = short_or(
    "array", shapes.list_of(_GROUP), short_or("object", _GROUP, NATURAL | {"description": "A number of nodes"})
)
CHOICE = {"node": TEXT | {"description": "A node's name, as a glob"}, **selection.KEYS}


def node_manifests(spec: int | Json | list[Json], names: NodeNames) -> list[make.Manifest]:
    """For a number, a group, or a list of groups. The numbers of each begin after those that `names` has seen."""
    nodes = []
    groups: list[Json] = [{"name": "node", "count": spec}] if isinstance(spec, int) else as_list(spec)
    for group in map(dict, groups):
        name = group.pop("name")
        if "count" in group:
            first = names.next_number(name)
            nodes += make.nodes(first + group.pop("count"), prefix=name, **group)[first:]
        elif "zones" in group:
            raise ValueError(f"the nodes named {name} have zones, but no count to deal over them")
        else:
            nodes.append(make.node(name, **group))
    for name, count in Counter(node["metadata"]["name"] for node in nodes).items():
        if count > 1:
            raise ValueError(f"{count} nodes are named {name}")
    return nodes


def checked(argument: Manifest, folder: Path) -> Any:
    node_manifests(argument.content, NodeNames())
    return argument.content


def add(stage: Stage, spec: int | Json | list[Json]) -> None:
    stage.node_names.catch_up(stage.cluster)
    new = node_manifests(spec, stage.node_names)
    present = {node.name for node in stage.cluster.list("Node")}
    for name in (node["metadata"]["name"] for node in new):
        if name in present:
            raise ValueError(f"there is a node named {name} already; with a count, new nodes are numbered")
    stage.cluster.apply(new)


def chosen(cluster: Cluster, verb: str, spec: Json) -> list[Object]:
    """The nodes that a step names. A `count` first takes those that the verb would change."""
    nodes = cluster.list("Node")
    if "count" in spec and verb in _IS_DONE:
        nodes.sort(key=lambda node: _IS_DONE[verb](cluster, node))
    return selection.choose("node", nodes, "node", spec)


def _has_failed(cluster: Cluster, node: Object) -> bool:
    return is_silent(wiring_of(cluster).api.find("Lease", node.name, LEASE_NAMESPACE)) or not holds(node, "Ready")


def _is_healthy(cluster: Cluster, node: Object) -> bool:
    is_short = any(holds(node, condition) for condition in ("MemoryPressure", "DiskPressure", "PIDPressure"))
    return not is_short and not _has_failed(cluster, node)


_IS_DONE: dict[str, Callable[[Cluster, Object], bool]] = {
    "fail": _has_failed,
    "recover": _is_healthy,
    "cordon": lambda cluster, node: is_cordoned(node),
    "uncordon": lambda cluster, node: not is_cordoned(node),
    "drain": lambda cluster, node: is_cordoned(node),
}
