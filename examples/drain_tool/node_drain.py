"""A drain tool on the official client that knows nothing of the harness."""

import time

from kubernetes import client
from kubernetes.client.exceptions import ApiException

RETRY_SECONDS = 5


def drain(core, node, timeout=300):
    """Cordon a node and evict its pods, except those of DaemonSets. Returns once they are gone."""
    core.patch_node(node, {"spec": {"unschedulable": True}})
    deadline = time.monotonic() + timeout
    while pods := _pods_to_move(core, node):
        if time.monotonic() >= deadline:
            raise TimeoutError(f"still on {node}: {', '.join(pod.metadata.name for pod in pods)}")
        for pod in pods:
            if pod.metadata.deletion_timestamp is None:
                _try_to_evict(core, pod.metadata)
        time.sleep(RETRY_SECONDS)


def _pods_to_move(core, node):
    pods = core.list_pod_for_all_namespaces(field_selector=f"spec.nodeName={node}").items
    return [pod for pod in pods if all(owner.kind != "DaemonSet" for owner in pod.metadata.owner_references or ())]


def _try_to_evict(core, metadata):
    eviction = client.V1Eviction(metadata=client.V1ObjectMeta(name=metadata.name, namespace=metadata.namespace))
    try:
        core.create_namespaced_pod_eviction(metadata.name, metadata.namespace, eviction)
    except ApiException as error:
        # A pod that is gone, a disruption budget and a server's hiccup are all reasons to look again later.
        if error.status not in (404, 429) and error.status < 500:
            raise
