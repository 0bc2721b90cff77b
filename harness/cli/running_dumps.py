"""From a dump or plain manifests, to the settled cluster that a rehearsal or a count starts from."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from harness.cli import dumps
from harness.cli.inputs import source
from harness.cluster import Cluster, wiring_of
from harness.core.collector import gc_paused
from harness.core.errors import NotSimulatedWarning
from harness.core.wording import abridged
from harness.dumps.gaps import fill_gaps
from harness.dumps.workloads import Workload
from harness.model.frozen import Json, dig
from harness.model.manifests import Manifest, in_namespace, read_manifests
from harness.model.objects import full_name
from harness.rehearsal.preparing import apply_with_assumptions, is_plain
from harness.subjects import has_pods

_CONTROLLERS = ("-endpoints", "-cronjob")
"""Nothing in an answer depends on endpoints, and a CronJob's pods would be taken for effects of the change."""
_SETTLING_SECONDS = 600
_RELEASED = ("Deployment", "StatefulSet", "DaemonSet")
_MOST_NAMED = 3


class Loaded(NamedTuple):
    """A cluster, and those of its workloads that came from plain manifests."""

    cluster: Cluster
    installed: frozenset[Workload]


@gc_paused()
def load_for_question(
    dump: str,
    scheduler_config: str | None,
    nodes: Sequence[Json],
    namespace: str,
    *,
    must_run: bool = False,
    needs_nodes: bool = True,
) -> Loaded:
    """A cluster that holds a dump and these further nodes, and in which plain manifests have been applied.

    Its components run, and have settled, if there are such manifests or if they `must_run`.
    """
    manifests = read_manifests(source(dump))
    _check_names(nodes, manifests)
    runs = must_run or any(map(is_plain, manifests))
    controllers = _CONTROLLERS if runs else False
    cluster = dumps.cluster_for(manifests, scheduler_config, scheduler=runs, controllers=controllers, agents=runs)
    api = wiring_of(cluster).api
    kept = dumps.without_foreign_kinds(cluster, manifests, "the dump")
    plain = in_namespace(filter(is_plain, kept), namespace)
    dumps.load_with_warnings(cluster, [*(each for each in kept if not is_plain(each)), *read_manifests(nodes)])
    if needs_nodes and not api.objects("Node"):
        raise ValueError(f"{dump} has no Node; add some with --nodes, or {dumps.HOW_TO_DUMP}")
    if not plain:
        dumps.warn_of_no_pods(cluster)
    if runs:
        warnings.filterwarnings("ignore", "the loaded pod ", NotSimulatedWarning)  # Its advice is for tests.
        dumps.add_namespaces(cluster, plain, quietly=True)
        for note in [*fill_gaps(api, with_data=False), *apply_with_assumptions(api, plain)]:
            warnings.warn(note, stacklevel=1)
        cluster.advance(_SETTLING_SECONDS)
    return Loaded(cluster, frozenset(map(_as_workload, filter(has_pods, plain))))


def manifests_to_apply(cluster: Cluster, manifests: Sequence[Manifest], namespace: str) -> list[Manifest]:
    """Those that are simulated, with their namespaces created."""
    kept = dumps.without_foreign_kinds(cluster, in_namespace(manifests, namespace), "--apply")
    if not kept:
        raise ValueError("--apply has no object that is simulated")
    _warn_of_second_copies(cluster, manifests, namespace)
    dumps.add_namespaces(cluster, kept)
    return kept


def _as_workload(manifest: Manifest) -> Workload:
    namespace, name = (dig(manifest.content, ("metadata", key)) for key in ("namespace", "name"))
    return Workload(manifest.content["kind"], f"{namespace}/{name}")


def _warn_of_second_copies(cluster: Cluster, manifests: Sequence[Manifest], namespace: str) -> None:
    """A release with the wrong `-n` replaces nothing, and so seems harmless."""
    namesakes: list[str] = []
    for content in (each.content for each in manifests):
        if content["kind"] in _RELEASED and not dig(content, ("metadata", "namespace")):
            name = dig(content, ("metadata", "name"))
            present = [obj for obj in cluster.list(content["kind"]) if obj.name == name]
            if all(obj.namespace != namespace for obj in present):
                namesakes += map(full_name, present)
    if namesakes:
        problem = f"--apply adds new workloads to the namespace {namespace}, and leaves their namesakes as they are"
        warnings.warn(f"{problem}: {abridged(namesakes, _MOST_NAMED)}; to update those, give -n", stacklevel=1)


def _check_names(nodes: Sequence[Json], manifests: Sequence[Manifest]) -> None:
    present = [dig(each.content, ("metadata", "name")) for each in manifests if each.content["kind"] == "Node"]
    for name in (node["metadata"]["name"] for node in nodes):
        if name in present:
            raise ValueError(f"there is a node named {name} already; give --nodes another, as in '{{name: new, ...}}'")
