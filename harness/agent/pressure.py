"""Which pods a node that runs short of something evicts. Nothing uses a resource here, so the test says how many."""

from typing import TYPE_CHECKING

from harness.agent.admission import is_critical
from harness.model import pods
from harness.model.objects import Object
from harness.model.resources import pod_requests

if TYPE_CHECKING:
    from harness.agent.node_agent import NodeAgent

_RESOURCES = {"memory": "memory", "disk": "ephemeral-storage", "pid": "pids"}


def candidates(node: "NodeAgent", pressure: str) -> list[Object]:
    """In a kubelet's order: those that use more than they request, as any that requests none does, and by priority."""
    evictable = [pod for pod in node.admitted_pods() if pods.is_active(pod) and not is_critical(pod)]
    resource = _RESOURCES[pressure]
    return sorted(
        evictable, key=lambda pod: (bool(pod_requests(pod).get(resource)), pods.priority(pod), pod.namespace, pod.name)
    )


def evict(node: "NodeAgent", pressure: str, count: int) -> None:
    workers = [node.cluster.worker_of(pod) for pod in candidates(node, pressure)]
    for worker in [it for it in workers if it is not None and it.verdict is None][:count]:
        worker.evict(f"The node was low on resource: {_RESOURCES[pressure]}. ", node.cluster.now)
