"""A cluster made from a dump, for the commands that answer a question about one."""

from __future__ import annotations

import gc
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from harness import make
from harness.api import Api
from harness.cli.inputs import source
from harness.cluster import Cluster, wiring_of
from harness.core.collector import gc_paused
from harness.core.errors import NotSimulatedWarning
from harness.core.wording import abridged
from harness.model import pods
from harness.model.frozen import dig
from harness.model.manifests import Manifest, in_namespace, read_manifests
from harness.subjects import has_pods

HOW_TO_DUMP = "make the dump with: kubectl get nodes,pods,... -A -o json"
_MOST_NAMED = 8
_NEEDED_BY_PODS = ("Namespace", "PriorityClass", "RuntimeClass", "StorageClass")


@gc_paused()
def load_dump(dump: str, scheduler_config: str | None, **arguments: Any) -> Cluster:
    """A cluster that holds a dump, and in which nothing runs."""
    manifests = read_manifests(source(dump))
    cluster = cluster_for(manifests, scheduler_config, scheduler=False, controllers=False, agents=False, **arguments)
    load_with_warnings(cluster, without_foreign_kinds(cluster, manifests, "the dump"))
    if not wiring_of(cluster).api.objects("Node"):
        raise ValueError(f"{dump} has no Node; {HOW_TO_DUMP}")
    warn_of_no_pods(cluster)
    return cluster


def cluster_for(manifests: Sequence[Manifest], scheduler_config: str | None, **arguments: Any) -> Cluster:
    """An empty one, whose clock stands at the latest time in the dump, so that ages are as they were."""
    config = None if scheduler_config is None else source(scheduler_config)
    return Cluster(start=_latest_time(manifests), scheduler_config=config, **arguments)


def load_with_warnings(cluster: Cluster, manifests: Sequence[Manifest]) -> None:
    """Load a dump and, if it has any node, warn of what it lacks."""
    api = wiring_of(cluster).api
    namespaces = {name for _, name in api.objects("Namespace")}
    loaded = cluster.load(manifests)
    if api.objects("Node"):
        for gap in _gaps(api, namespaces | {obj.name for obj in loaded if obj.kind == "Namespace"}):
            warnings.warn(f"the dump {gap}", NotSimulatedWarning, stacklevel=1)
    gc.freeze()  # The dump lives as long as the command, and each scan of it, as at exit, would take a second.


def warn_of_no_pods(cluster: Cluster) -> None:
    if not wiring_of(cluster).api.objects("Pod"):
        warnings.warn("the dump has no Pod, so its nodes count as empty", NotSimulatedWarning, stacklevel=1)


def workloads_in(cluster: Cluster, manifests: Sequence[Manifest], namespace: str) -> list[list[Manifest]]:
    """Each pod or workload of a file, with the file's claims. The namespaces and classes that it brings are created."""
    manifests = in_namespace(manifests, namespace)
    workloads = list(filter(has_pods, manifests))
    if not workloads:
        kinds = abridged(list(dict.fromkeys(manifest.content["kind"] for manifest in manifests)), _MOST_NAMED)
        raise ValueError(f"expected a pod or a workload, found {kinds or 'nothing'}")
    cluster.apply([manifest for manifest in manifests if manifest.content["kind"] in _NEEDED_BY_PODS])
    claims = [manifest for manifest in manifests if manifest.content["kind"] == "PersistentVolumeClaim"]
    add_namespaces(cluster, [*workloads, *claims])
    return [[each, *(claim for claim in claims if _namespace(claim) == _namespace(each))] for each in workloads]


def add_namespaces(cluster: Cluster, manifests: Sequence[Manifest], *, quietly: bool = False) -> None:
    """Create the manifests' namespaces that the dump lacks, as a new workload often comes with a new one."""
    given = {dig(each.content, ("metadata", "name")) for each in manifests if each.content["kind"] == "Namespace"}
    present = {namespace.name for namespace in cluster.list("Namespace")}
    for name in sorted(set(map(_namespace, manifests)) - given - present):
        if not quietly:
            warnings.warn(f"the dump has no namespace {name}, which is taken to be new", stacklevel=1)
        cluster.apply(make.namespace(name))


def _namespace(manifest: Manifest) -> str:
    return str(dig(manifest.content, ("metadata", "namespace")) or "default")


def without_foreign_kinds(cluster: Cluster, manifests: Sequence[Manifest], origin: str) -> list[Manifest]:
    """No component reads a custom resource but the extensions' own, so the others go, and all definitions with them."""
    api = wiring_of(cluster).api
    built_in = {kind.kind for kind in api.kinds} - {"CustomResourceDefinition"}
    types = {(kind.api_version, kind.kind) for kind in api.kinds if kind.kind in built_in}
    extensions = {(resource.partition(".")[2], kind) for kind, resource in api.on_demand_kinds.items()}
    kept = []
    left_out = Counter[str]()
    for manifest in manifests:
        version = str(manifest.content.get("apiVersion") or "")
        kind = manifest.content["kind"]
        if not version or (version, kind) in types or (version.partition("/")[0], kind) in extensions:
            kept.append(manifest)
        else:
            left_out[f"{kind} ({version})"] += 1
    # An old version of a kind that is simulated, such as a budget, is the likeliest to change the answer.
    order = sorted(left_out, key=lambda name: (name.partition(" ")[0] not in built_in, -left_out[name]))
    if order:
        listed = abridged([f"{left_out[name]} {name}" for name in order], _MOST_NAMED)
        warnings.warn(f"left out of {origin}, as not simulated: {listed}", NotSimulatedWarning, stacklevel=1)
    return kept


def _gaps(api: Api, namespaces: set[str]) -> Iterator[str]:
    """What the pods refer to and the dump lacks, where that can change an answer."""
    active = [pod for pod in api.objects("Pod").values() if not pods.is_finished(pod)]
    if missing := sorted({pods.node_name(pod) for pod in active} - {"", *(name for _, name in api.objects("Node"))}):
        yield f"has pods on nodes that it lacks: {abridged(missing, _MOST_NAMED)}"
    if missing := sorted({pod.namespace for pod in active} - namespaces):
        yield f"lacks these namespaces, which are taken to have no labels: {abridged(missing, _MOST_NAMED)}"
    volumes = (volume for pod in active for volume in pod["spec"].get("volumes", ()))
    if not api.objects("PersistentVolumeClaim") and any("persistentVolumeClaim" in volume for volume in volumes):
        yield "has pods with claims, but no PersistentVolumeClaim; add pvc,pv,storageclasses to it"
    owners = {owner["kind"] for pod in active for owner in pod["metadata"].get("ownerReferences", ())}
    for kind in ("ReplicaSet", "StatefulSet"):
        if kind in owners and not api.objects(kind):
            yield f"has no {kind}, by which the scheduler would know which pods to spread; add {kind.lower()}s to it"


def _latest_time(manifests: Iterable[Manifest]) -> datetime | None:
    times = set()
    for manifest in manifests:
        times.add(str(dig(manifest.content, ("metadata", "creationTimestamp"))))
        conditions = dig(manifest.content, ("status", "conditions"))
        if not isinstance(conditions, list):
            continue
        for condition in conditions:
            if isinstance(condition, dict):
                times.update(str(condition.get(key)) for key in ("lastHeartbeatTime", "lastTransitionTime"))
    for text in sorted(times, reverse=True):
        with suppress(ValueError):
            return datetime.fromisoformat(text).astimezone(UTC)
    return None
