"""From a dump or plain manifests, to the settled cluster that a rehearsal or a count starts from."""

import warnings
from collections.abc import Sequence

from harness.cli import dumps
from harness.cli.inputs import source
from harness.cluster import Cluster, wiring_of
from harness.core.errors import NotSimulatedWarning
from harness.core.loop import gc_paused
from harness.dumps.gaps import fill_gaps
from harness.model.frozen import Json, dig
from harness.model.manifests import Manifest, in_namespace, read_manifests
from harness.rehearsal.preparing import apply_with_assumptions, is_plain

_CONTROLLERS = ("-endpoints", "-cronjob")
"""Nothing in an answer depends on endpoints, and a CronJob's pods would be taken for effects of the change."""
_SETTLING_SECONDS = 600


@gc_paused()
def load_for_question(
    dump: str, scheduler_config: str | None, nodes: Sequence[Json], *, must_run: bool = False, needs_nodes: bool = True
) -> Cluster:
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
    plain = list(filter(is_plain, kept))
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
    return cluster


def manifests_to_apply(cluster: Cluster, manifests: Sequence[Manifest], namespace: str) -> list[Manifest]:
    """Those that are simulated, with their namespaces created."""
    kept = dumps.without_foreign_kinds(cluster, in_namespace(manifests, namespace), "--apply")
    if not kept:
        raise ValueError("--apply has no object that is simulated")
    dumps.add_namespaces(cluster, kept)
    return kept


def _check_names(nodes: Sequence[Json], manifests: Sequence[Manifest]) -> None:
    present = [dig(each.content, ("metadata", "name")) for each in manifests if each.content["kind"] == "Node"]
    for name in (node["metadata"]["name"] for node in nodes):
        if name in present:
            raise ValueError(f"there is a node named {name} already; give --nodes another, as in '{{name: new, ...}}'")
