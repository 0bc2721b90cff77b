"""Which pods a node that runs short of something evicts. Nothing uses a resource here, so the test says how many."""

from __future__ import annotations

from harness.agent.nodes.agent import NodeAgent
from harness.agent.pods.admission import is_critical
from harness.model import pods
from harness.model.objects import Object
from harness.model.resources import pod_requests

_RESOURCES = {"memory": "memory", "disk": "ephemeral-storage", "pid": "pids"}


def candidates(agent: NodeAgent, pressure: str) -> list[Object]:
    """In a kubelet's order: those that use more than they request, as any that requests none does, and by priority."""
    evictable = [pod for pod in agent.admitted_pods() if pods.is_active(pod) and not is_critical(pod)]
    resource = _RESOURCES[pressure]
    return sorted(
        evictable, key=lambda pod: (bool(pod_requests(pod).get(resource)), pods.priority(pod), pod.namespace, pod.name)
    )


def evict(agent: NodeAgent, pressure: str, count: int) -> None:
    """Evict the first `count` candidates."""
    message = f"Attempting to reclaim {_RESOURCES[pressure]}"
    agent.machine.deps.reporter.event(agent.machine.node, "Warning", "EvictionThresholdMet", message)
    workers = [agent.worker_of(pod) for pod in candidates(agent, pressure)]
    evictable = [worker for worker in workers if worker is not None and worker.state.failure is None]
    for worker in evictable[:count]:
        worker.evict(f"The node was low on resource: {_RESOURCES[pressure]}. ", agent.machine.deps.now)
