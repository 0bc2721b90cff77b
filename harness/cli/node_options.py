"""The options with which a question adds nodes, describes some, or chooses some."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from harness.model.objects import Object

_NAME_OR_GLOB = re.compile(r"([\w.*?-]|\[.+?\])*")

nodes_option = click.option(
    "--nodes", metavar="NODES", help="Nodes to add first: a number, or as in '{count: 6, zones: 3, cpu: 4}'."
)


def nodes_to_add(text: str | None) -> list[dict[str, Any]]:
    """The manifests for `--nodes`, which is written as a group of a scenario's nodes is."""
    if text is None:
        return []
    from harness import make
    from harness.scenario.shapes import NATURAL, TEXT

    if text.isdecimal():
        return make.nodes(int(text))
    group = node_arguments("--nodes", text, count=NATURAL, name=TEXT)
    return make.nodes(group.pop("count", 1), prefix=group.pop("name", "node"), **group)


def node_arguments(option: str, text: str, **more_keys: Any) -> dict[str, Any]:
    """The arguments of `make.nodes` that an option gives as YAML."""
    from harness.model.manifests import parse_text, read_config
    from harness.scenario.checking import check
    from harness.scenario.shapes import NODE_OPTIONS, record

    advice = f"{option} takes YAML such as '{{cpu: 8, memory: 32Gi}}'"
    if ": " not in text and '":' not in text:
        raise ValueError(f"{advice}, with a space after each colon; got {text}")
    document = read_config(parse_text(text, option), advice)
    check(document, record(**NODE_OPTIONS, **more_keys))
    return dict(document.content)


def chosen_nodes(nodes: Sequence[Object], choices: Iterable[str]) -> list[str]:
    """The names of the nodes that any of the choices matches. Each is a name, a glob or a label selector."""
    from harness.scenario.selection import choose

    chosen: dict[str, None] = {}
    for choice in (part for text in choices for part in _parts(nodes, text)):
        is_name = _NAME_OR_GLOB.fullmatch(choice) and not any(choice in node.labels for node in nodes)
        if is_name:
            _check_is_no_label_value(nodes, choice)
        found = choose("node", nodes, "node", {"node": choice} if is_name else {"labels": choice})
        chosen |= dict.fromkeys(node.name for node in found)
    return list(chosen)


def _parts(nodes: Sequence[Object], text: str) -> list[str]:
    """The names in `a,b` or in `node/a`, as kubectl prints one. Any other text is one choice."""
    names = [part.strip().removeprefix("node/") for part in text.split(",")]
    return names if any(node.name in names for node in nodes) else [text]


def _check_is_no_label_value(nodes: Sequence[Object], name: str) -> None:
    keys = sorted({key for node in nodes for key, value in node.labels.items() if value == name})
    if keys and all(node.name != name for node in nodes):
        raise ValueError(f'no node is named "{name}"; to choose by that label, write {keys[-1]}={name}')
