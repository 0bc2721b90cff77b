"""The nodes of a scenario: making them, at the start or on the way, and choosing some for a step."""

from __future__ import annotations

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
from harness.model.selectors import as_selector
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
ZONE_LABEL = "topology.kubernetes.io/zone"
CHOICE = {"node": selection.NAMES, "zone": TEXT | {"description": f"A value of {ZONE_LABEL}"}, **selection.KEYS}


def groups_of(spec: int | Json | list[Json]) -> list[Json]:
    return [{"name": "node", "count": spec}] if isinstance(spec, int) else as_list(spec)


def node_manifests(spec: int | Json | list[Json], names: NodeNames) -> list[make.Manifest]:
    """For a number, a group, or a list of groups. The numbers of each begin after those that `names` has seen."""
    nodes = []
    for group in map(dict, groups_of(spec)):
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
    """More nodes of a group that there is are like its first ones, apart from what is said."""
    if isinstance(spec, int) and stage.groups and "node" not in stage.groups:
        name, *others = stage.groups
        if others:
            raise ValueError(f"which group, of {', '.join(stage.groups)}? Write {{name: {name}, count: {spec}}}")
        spec = {"name": name, "count": spec}
    groups = [_like_earlier(stage, group) if "count" in group else group for group in groups_of(spec)]
    stage.node_names.catch_up(stage.cluster)
    new = node_manifests(groups, stage.node_names)
    present = {node.name for node in stage.cluster.list("Node")}
    for name in (node["metadata"]["name"] for node in new):
        if name in present:
            raise ValueError(f"there is a node named {name} already; with a count, new nodes are numbered")
    stage.cluster.apply(new)


def node_group(stage: Stage, spec: Json) -> None:
    stage.cluster.node_group(**spec)
    stage.autoscaled.append(spec.get("prefix", spec["name"]))


def _like_earlier(stage: Stage, group: Json) -> Json:
    if group["name"] in stage.autoscaled and group["name"] not in stage.groups:
        raise ValueError(f"{group['name']} is a node_group, which only its autoscaler grows; choose another name")
    earlier = dict(stage.groups.setdefault(group["name"], group))
    if group.keys() & {"zone", "zones"}:
        earlier = {key: value for key, value in earlier.items() if key not in ("zone", "zones")}
    merged = {**earlier, **group}
    for key in ("labels", "resources"):
        merged[key] = {**earlier.get(key, {}), **group.get(key, {})}
    return merged


def with_choice(argument: Manifest, folder: Path) -> dict[str, Any]:
    """The argument of a step that chooses nodes, with its zone among its labels."""
    if not isinstance(argument.content, dict) or "zone" not in argument.content:
        return selection.with_choice("node", argument, folder)
    spec = dict(argument.content)
    terms = [f"{ZONE_LABEL}={spec.pop('zone')}", str(as_selector(spec.get("labels")))]
    return spec | {"labels": as_selector(",".join(filter(None, terms)))}


def chosen(cluster: Cluster, verb: str, spec: Json) -> list[Object]:
    """The nodes that a step names. A `count` first takes those that the verb would change."""
    nodes = cluster.list("Node")
    if "count" in spec and verb in _IS_DONE:
        nodes.sort(key=lambda node: _IS_DONE[verb](cluster, node))
    return selection.choose("node", nodes, "node", spec)


def has_failed(cluster: Cluster, node: Object) -> bool:
    return is_silent(wiring_of(cluster).api.find("Lease", node.name, LEASE_NAMESPACE)) or not holds(node, "Ready")


def _is_healthy(cluster: Cluster, node: Object) -> bool:
    is_short = any(holds(node, condition) for condition in ("MemoryPressure", "DiskPressure", "PIDPressure"))
    return not is_short and not has_failed(cluster, node)


_IS_DONE: dict[str, Callable[[Cluster, Object], bool]] = {
    "fail": has_failed,
    "recover": _is_healthy,
    "cordon": lambda cluster, node: is_cordoned(node),
    "uncordon": lambda cluster, node: not is_cordoned(node),
    "drain": lambda cluster, node: is_cordoned(node),
}
