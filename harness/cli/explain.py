"""`kube-harness explain`."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import click

from harness.cli.inputs import is_source, one_stdin, refusing_bad_input, scheduler_config_option, source
from harness.cli.output import output_option, progress, say, say_json

if TYPE_CHECKING:
    from harness.cluster import Cluster
    from harness.scheduler import Decision


@click.command()
@click.argument("dump")
@click.argument("pod")
@click.option("-n", "--namespace", default="default", help="The pod's namespace, if POD does not say.")
@scheduler_config_option
@output_option
def explain(dump: str, pod: str, namespace: str, scheduler_config: str | None, output: str) -> None:
    """Say where a pod would go, and why not elsewhere.

    DUMP is a file or a folder of `kubectl get -A -o json` (or yaml). POD is the name of a pod in it, NAMESPACE/NAME, or
    a file with pods or workloads. Either may be - for standard input.
    """
    from harness.cli.dumps import load_dump, workloads_in
    from harness.model.manifests import read_manifests

    one_stdin(dump, pod, scheduler_config)
    with refusing_bad_input(), progress(f"reading {dump}"):
        manifests = read_manifests(source(pod)) if is_source(pod) else None
        cluster = load_dump(dump, scheduler_config)
        if manifests is None:
            decisions = [cluster.explain(pod, namespace)]
            node = _current_node(cluster, pod, namespace)
        else:
            decisions = [cluster.explain(each) for each in workloads_in(cluster, manifests, namespace)]
            node = None
    if output == "json":
        answers = [_as_json(decision, node) for decision in decisions]
        say_json(answers[0] if len(answers) == 1 else answers)
    elif node:
        say(f"{decisions[0].pod} is on {node}. If it were scheduled again:\n{decisions[0]}")
    else:
        say("\n\n".join(map(str, decisions)))


def _current_node(cluster: Cluster, name: str, namespace: str) -> str | None:
    from harness.cluster import wiring_of
    from harness.subjects import named

    node: str | None = named(wiring_of(cluster).api, name, namespace)["spec"].get("nodeName")
    return node


def _as_json(decision: Decision, current_node: str | None) -> dict[str, Any]:
    answer = {field.name: getattr(decision, field.name) for field in dataclasses.fields(decision)}
    rejected = {node: {"plugin": why.plugin, "reasons": why.reasons} for node, why in decision.rejected.items()}
    return answer | {"rejected": rejected, "current_node": current_node}
