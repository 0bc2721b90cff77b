"""The step `replace_nodes`: a rolling upgrade, as a cloud's node pool does it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from harness import make
from harness.cluster import wiring_of
from harness.model.frozen import Json
from harness.model.manifests import Manifest
from harness.model.objects import Object
from harness.scenario import nodes, selection, shapes
from harness.scenario.node_names import prefix_of
from harness.scenario.shapes import DURATION, FLAG, TEXT, record, short_or
from harness.scenario.stage import Stage

_HOSTNAME = "kubernetes.io/hostname"
_TAINTS_OF_STATE = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
)
"""These say what is happening to a node, and not what kind of node it is."""

_CHANGES = record(
    name=TEXT | {"description": "The new nodes are NAME-0, NAME-1 and so on"},
    **{key: shape for key, shape in shapes.NODE_OPTIONS.items() if key != "zones"},
)
SHAPE = short_or(
    "object",
    record(
        **nodes.CHOICE,
        **{"with": _CHANGES | {"description": "How each new node differs from its old one"}},
        surge=FLAG | {"description": "Whether the new node joins before the old one is drained. True by default"},
        starts_in=DURATION,
        pause=DURATION,
        **shapes.DRAIN_OPTIONS,
    ),
    selection.NAMES,
)


def checked(argument: Manifest, folder: Path) -> dict[str, Any]:
    spec = nodes.with_choice(argument, folder)
    make.node(**{"name": "node", **spec.get("with", {})})
    return spec


def replace(stage: Stage, spec: Json) -> None:
    cluster = stage.cluster
    surges = spec.get("surge", True)
    drain_options = {key: spec[key] for key in shapes.DRAIN_OPTIONS if key in spec}

    def is_present(node: Object) -> bool:
        """An autoscaler may take a node away while it waits for its turn."""
        return wiring_of(cluster).api.find("Node", node.name) is not None

    def start_successor(old: Object) -> None:
        cluster.advance(spec.get("starts_in", 0))
        changes = dict(spec.get("with", {}))
        prefix = changes.pop("name", prefix_of(old.name))
        stage.node_names.catch_up(cluster)
        cluster.apply(_successor(old, f"{prefix}-{stage.node_names.next_number(prefix)}", changes))
        cluster.settle()

    for old in filter(is_present, nodes.chosen(cluster, "replace", spec)):
        if surges:
            start_successor(old)
        if is_present(old) and not nodes.has_failed(cluster, cluster.get("Node", old.name)):
            cluster.node(old.name).drain(**drain_options)
        if is_present(old):
            cluster.delete("Node", old.name)
        if not surges:
            start_successor(old)
        cluster.advance(spec.get("pause", 0))


def _successor(old: Object, name: str, changes: Json) -> make.Manifest:
    """A healthy node with the labels, taints and room of the old one, apart from the changes."""
    labels = {key: value for key, value in old.labels.items() if key != _HOSTNAME} | changes.get("labels", {})
    if "zone" in changes:
        labels[nodes.ZONE_LABEL] = changes["zone"]
    lasting = [dict(it) for it in old["spec"].get("taints", ()) if not it["key"].startswith(_TAINTS_OF_STATE)]
    new = make.node(name, **{"taints": lasting, **changes, "labels": labels})
    changed = {"cpu", "memory", "pods"} & changes.keys() | changes.get("resources", {}).keys()
    for field in ("capacity", "allocatable"):
        new["status"][field] |= {key: it for key, it in old["status"].get(field, {}).items() if key not in changed}
    return new
