"""How many pods one workload may ask for.

Kubernetes takes `replicas: 2147483647`, and works at it for ever. Here that would use up the machine's memory within
one `settle`. So the write is refused, and a loaded object, which passes no admission, is refused by its controller.
"""

from __future__ import annotations

from harness.api import Api, Write
from harness.core.errors import Unsupported
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object, full_name, is_terminating

MOST_PODS = 500_000

_WITH_REPLICAS = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")


def limit_size(api: Api, kind: str) -> None:
    """Refuse the writes that take a workload of this kind beyond the limit."""
    resource = api.kinds.named(kind).resource
    api.admit(resource, _admit, mutating=False)


def check_size(workload: Object) -> None:
    """Raise `Unsupported` for a workload that is beyond the limit."""
    count = _pods_at_once(workload)
    if count > MOST_PODS and not is_terminating(workload):
        raise Unsupported(
            f"{workload.kind} {full_name(workload)} asks for {count:,} pods at once; "
            f"kube-harness runs at most {MOST_PODS:,} for one workload"
        )


def pods_asked_for(api: Api) -> int:
    """How many pods the cluster's workloads may make without the clock moving, before that counts as a runaway."""
    counts = [_pods_at_once(workload) for kind in _WITH_REPLICAS for workload in api.objects(kind).values()]
    for job in api.objects("Job").values():
        completions = dig(job, ("spec", "completions")) or 0
        counts.append(completions if 0 < completions <= MOST_PODS else _pods_at_once(job))
    daemons = len(api.objects("DaemonSet")) * len(api.objects("Node"))
    return daemons + sum(count for count in counts if count <= MOST_PODS)


def _admit(write: Write) -> None:
    if write.old is None or _pods_at_once(write.new) > _pods_at_once(write.old):
        check_size(write.new)


def _pods_at_once(workload: Object) -> int:
    spec: Json = workload.get("spec") or EMPTY
    if workload.kind in _WITH_REPLICAS:
        return int(spec.get("replicas", 1))
    if workload.kind == "CronJob":
        spec = dig(spec, ("jobTemplate", "spec")) or EMPTY
    parallelism = spec.get("parallelism", 1)
    return int(min(parallelism, spec.get("completions", parallelism)))
