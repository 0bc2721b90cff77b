"""`Demand`: the pods that room is sought for."""

from typing import NamedTuple

from harness.api import Api
from harness.dumps.workloads import built_in_owner, owner_uid, workload_of
from harness.model import pods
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
