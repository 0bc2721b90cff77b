"""`kube-harness capacity`."""

from __future__ import annotations

import dataclasses
import sys
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli.errors import BadInput
from harness.cli.inputs import is_source, one_stdin, refusing_bad_input, scheduler_config_option, source
from harness.cli.node_options import node_arguments, nodes_option, nodes_to_add
from harness.cli.output import output_option, progress, say, say_json

if TYPE_CHECKING:
    from harness.capacity.demands import Demand
    from harness.capacity.shapes import NodeShape
    from harness.cluster import Cluster


@click.command()
@click.argument("dump")
@click.argument("workload", required=False)
@click.option("-n", "--namespace", default="default", help="For a WORKLOAD, and manifests, that name none.")
@click.option("--replicas", type=click.IntRange(min=1), metavar="N", help="Ask whether N more of each workload fit.")
@click.option(
    "--node",
    metavar="SHAPE",
    help="Ask how many such nodes are needed: the name of one to copy, or as in '{cpu: 8, memory: 32Gi}'.",
)
@nodes_option
@scheduler_config_option
@output_option
def capacity(
    dump: str,
    workload: str | None,
    namespace: str,
    replicas: int | None,
    node: str | None,
    nodes: str | None,
    scheduler_config: str | None,
    output: str,
) -> None:
    """Say how many more replicas fit, or how many nodes are needed.

    DUMP is a file or a folder of `kubectl get -A -o json` (or yaml), or of manifests. WORKLOAD is a name such as
    deployment/web, or a file. With --node and no WORKLOAD, the nodes are for the dump's Pending pods. Exits with 1 if
    what was asked for does not fit.
    """
    from harness.capacity.counting import nodes_for, room_for
    from harness.capacity.demands import waiting_pods
    from harness.cli.running_dumps import load_for_question
    from harness.cluster import wiring_of

    one_stdin(dump, workload, scheduler_config)
    if workload is None and (node is None or replicas is not None):
        raise BadInput("name a WORKLOAD, or give only --node to ask what the Pending pods need")
    fills_up = node is None and replicas is None
    with refusing_bad_input(), progress(f"reading {dump}") as begin, ExitStack() as claims:
        cluster, _ = load_for_question(dump, scheduler_config, nodes_to_add(nodes), namespace, needs_nodes=node is None)
        begin("placing pods")
        shape = None if node is None else _shape(cluster, node)
        if workload is None:
            demands = waiting_pods(wiring_of(cluster).api)
        else:
            demands = _demands(cluster, workload, namespace, replicas, claims, fills_up=fills_up)
        _warn_of_quotas(cluster, demands if workload else [])
        if fills_up:
            rooms = [room_for(cluster, demand) for demand in demands]
            fits = all(room.replicas for room in rooms)
            text = "\n\n".join(map(str, rooms))
            answer: dict[str, Any] = {"workloads": list(map(dataclasses.asdict, rooms))}
        else:
            need = nodes_for(cluster, demands, shape)
            fits, text, answer = need.fits, str(need), dataclasses.asdict(need)
    if output == "json":
        say_json({"fits": fits, **answer})
    else:
        say(text)
    sys.exit(0 if fits else 1)


def _shape(cluster: Cluster, text: str) -> NodeShape:
    from harness.capacity.shapes import shape_of_node, shape_of_options

    if set(text).isdisjoint("{:="):
        return shape_of_node(cluster, text)
    return shape_of_options(cluster, node_arguments("--node", text))


def _demands(
    cluster: Cluster, workload: str, namespace: str, replicas: int | None, claims: ExitStack, *, fills_up: bool
) -> list[Demand]:
    """By default, one more of a workload that is named, and of a file's as many as they ask for."""
    from harness.capacity.demands import Demand, replicas_of, shared_disks
    from harness.cli.dumps import workloads_in
    from harness.cluster import wiring_of
    from harness.model.manifests import SUFFIXES, in_namespace, read_manifests
    from harness.model.objects import full_name
    from harness.model.rendering import hooks_of
    from harness.subjects import named, pod_to_explain

    api = wiring_of(cluster).api
    if not (is_source(workload) or workload.endswith(SUFFIXES) or Path(workload).is_dir()):
        stored = named(api, workload, namespace)
        if stored.kind == "DaemonSet":
            raise ValueError(f"{workload} has one pod on each node, and so no replicas to count")
        pod = claims.enter_context(pod_to_explain(api, workload, namespace))
        _warn_of_disks(full_name(pod), shared_disks(api, stored, pod))
        return [Demand(full_name(pod), pod, replicas or 1)]
    given = in_namespace(read_manifests(source(workload)), namespace)
    demands = []
    for manifests in workloads_in(cluster, given, namespace):
        if manifests[0].content["kind"] == "DaemonSet":
            cluster.apply(manifests[0])  # It has no replicas to count, but takes its share of each new node.
        elif not hooks_of(manifests[0]):
            pod = claims.enter_context(pod_to_explain(api, manifests, namespace))
            demands.append(Demand(full_name(pod), pod, replicas or replicas_of(manifests[0], given)))
            if demands[-1].replicas > 1 or fills_up:
                _warn_of_disks(full_name(pod), shared_disks(api, manifests[0].content, pod))
    if not demands:
        raise ValueError(f"{workload} has only DaemonSets and hooks, which have no replicas to count")
    return demands


def _warn_of_disks(workload: str, claims: list[str]) -> None:
    for claim in claims:
        problem = f"the replicas of {workload} share the ReadWriteOnce claim {claim}"
        warnings.warn(f"{problem}, so of those that fit only the ones on a single node can start", stacklevel=1)


def _warn_of_quotas(cluster: Cluster, demands: list[Demand]) -> None:
    for namespace in dict.fromkeys(demand.pod.namespace for demand in demands):
        for quota in cluster.list("ResourceQuota", namespace):
            advice = "what-if --apply says whether it allows them"
            warnings.warn(f"replicas are counted without the quota {namespace}/{quota.name}; {advice}", stacklevel=1)
