"""`kube-harness explain`."""

import dataclasses
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli.inputs import one_stdin, refusing_bad_input, scheduler_config_option, source
from harness.cli.output import output_option, progress, say, say_json

if TYPE_CHECKING:
    from harness.cluster import Cluster
    from harness.model.manifests import Manifest


@click.command()
@click.argument("dump")
@click.argument("pod")
@click.option("-n", "--namespace", default="default", help="The pod's namespace, if POD does not say.")
@scheduler_config_option
@output_option
def explain(dump: str, pod: str, namespace: str, scheduler_config: str | None, output: str) -> None:
    """Say where a pod would go, and why not elsewhere.

    DUMP is a file or a folder of `kubectl get -A -o json` (or yaml). POD is the name of a pod in it, NAMESPACE/NAME, or
    a file with a pod or a workload. Either may be - for standard input.
    """
    from harness.cli.dumps import load_dump
    from harness.model.manifests import read_manifests

    one_stdin(dump, pod, scheduler_config)
    with refusing_bad_input(), progress(f"reading {dump}"):
        manifests = read_manifests(source(pod)) if pod == "-" or Path(pod).is_file() else None
        cluster = load_dump(dump, scheduler_config)
        if manifests is None:
            decision = cluster.explain(pod, namespace)
            pod_namespace, _, name = decision.pod.partition("/")
            node = cluster.get("Pod", name, pod_namespace)["spec"].get("nodeName")
        else:
            _add_namespaces(cluster, manifests, namespace)
            decision = cluster.explain(manifests, namespace)
            node = None
    if output == "text":
        say(f"{decision.pod} is on {node}. If it were scheduled again:\n{decision}" if node else str(decision))
        return
    answer = {field.name: getattr(decision, field.name) for field in dataclasses.fields(decision)}
    rejected = {node: {"plugin": why.plugin, "reasons": why.reasons} for node, why in decision.rejected.items()}
    say_json(answer | {"rejected": rejected, "current_node": node})


def _add_namespaces(cluster: "Cluster", manifests: "list[Manifest]", default: str) -> None:
    """Create the manifests' namespaces that the dump lacks, as a new workload often comes with a new one."""
    from harness import make
    from harness.model.frozen import dig

    wanted = {str(dig(manifest.content, ("metadata", "namespace")) or default) for manifest in manifests}
    for name in sorted(wanted - {namespace.name for namespace in cluster.list("Namespace")}):
        warnings.warn(f"the dump has no namespace {name}, which is taken to be new", stacklevel=1)
        cluster.apply(make.namespace(name))
