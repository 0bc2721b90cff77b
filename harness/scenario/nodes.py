"""The nodes of a scenario: making them, choosing some, and replacing those."""

from collections import Counter

from harness import make
from harness.model.frozen import Json
from harness.scenario import shapes
from harness.scenario.shapes import NATURAL, TEXT, record

GROUP = record(
    "name",
    name=TEXT,
    count=NATURAL | {"description": "With a count, the nodes are NAME-0, NAME-1 and so on"},
    **shapes.NODE_OPTIONS,
)


def node_manifests(spec: int | list[Json]) -> list[make.Manifest]:
    """For a number, or a list of groups."""
    if isinstance(spec, int):
        return make.nodes(spec)
    nodes = []
    for group in map(dict, spec):
        name = group.pop("name")
        if "zones" in group and "count" not in group:
            raise ValueError(f"the nodes named {name} have zones, but no count to deal over them")
        nodes += make.nodes(prefix=name, **group) if "count" in group else [make.node(name, **group)]
    for name, count in Counter(node["metadata"]["name"] for node in nodes).items():
        if count > 1:
            raise ValueError(f"{count} nodes are named {name}")
    return nodes
