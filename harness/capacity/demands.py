"""`Demand`: the pods that room is sought for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from harness.api import Api
from harness.dumps.workloads import built_in_owner, owner_uid, workload_of
from harness.model import pods
from harness.model.frozen import Json, dig
from harness.model.manifests import Manifest
from harness.model.objects import Object


class Demand(NamedTuple):
    """So many more pods like this one."""

    workload: str
    """`namespace/name`."""
    pod: Object
    replicas: int


def waiting_pods(api: Api) -> list[Demand]:
    """The pods that have no node, and those that a StatefulSet makes only once these run. Daemons can't move."""
    demands: list[Demand] = []
    last_of_set: dict[str, int] = {}
    for pod in api.list("Pod", fields="spec.nodeName="):
        if pods.is_active(pod) and not pod["spec"].get("schedulingGates") and not pods.belongs_to_node(pod):
            last_of_set[owner_uid(pod)] = len(demands)
            demands.append(Demand(workload_of(api, pod).name, pod, 1))
    for index in last_of_set.values():
        owner = built_in_owner(api, demands[index].pod)
        if owner is not None and owner.kind == "StatefulSet":
            unmade = owner["spec"]["replicas"] - owner["status"].get("replicas", 0)
            demands[index] = demands[index]._replace(replicas=1 + max(unmade, 0))
    return demands


def replicas_of(workload: Manifest, others: Sequence[Manifest]) -> int:
    """How many pods it asks for, within the bounds of its autoscaler if that is among the `others`."""
    spec = workload.content.get("spec") or {}
    wanted = _whole(spec.get("replicas", spec.get("parallelism", 1)), f"the replicas of a {workload.content['kind']}")
    for other in others:
        if wanted and _scales(other.content, workload.content):  # An autoscaler leaves a target of 0 alone.
            bounds = other.content["spec"]
            least = _whole(bounds.get("minReplicas", 1), "the minReplicas of an autoscaler")
            most = _whole(bounds.get("maxReplicas"), "the maxReplicas of an autoscaler")
            return min(max(wanted, least), most)
    return wanted


def shared_disks(api: Api, workload: Json, pod: Object) -> list[str]:
    """The claims that all of its replicas would mount, and that only one node can have at a time."""
    own = [dig(each, ("metadata", "name")) for each in dig(workload, ("spec", "volumeClaimTemplates")) or ()]
    volumes = [volume for volume in pod["spec"].get("volumes", ()) if volume["name"] not in own]
    names = filter(None, (dig(volume, ("persistentVolumeClaim", "claimName")) for volume in volumes))
    claims = filter(None, (api.find("PersistentVolumeClaim", name, pod.namespace) for name in names))
    return [claim.name for claim in claims if list(claim["spec"].get("accessModes", ())) == ["ReadWriteOnce"]]


def _scales(autoscaler: Json, workload: Json) -> bool:
    return bool(
        autoscaler["kind"] == "HorizontalPodAutoscaler"
        and dig(autoscaler, ("spec", "scaleTargetRef", "kind")) == workload["kind"]
        and dig(autoscaler, ("spec", "scaleTargetRef", "name")) == dig(workload, ("metadata", "name"))
        and dig(autoscaler, ("metadata", "namespace")) == dig(workload, ("metadata", "namespace"))
    )


def _whole(value: object, what: str) -> int:
    if type(value) is not int or value < 0:
        raise ValueError(f"{what} are a whole number from 0, got {value!r}")
    return value
