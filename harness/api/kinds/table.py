"""The built-in kinds."""

from typing import Any

from harness.api.kinds.kind import Kind


def _fields(*paths: str) -> dict[str, str]:
    return {path: path for path in paths}


_WITH_STATUS: dict[str, Any] = {"subresources": ("status",), "initial_status": {}}
_WORKLOAD: dict[str, Any] = {**_WITH_STATUS, "has_generation": True}
_SCALABLE: dict[str, Any] = {**_WORKLOAD, "subresources": ("status", "scale")}

BUILT_IN = (
    Kind(
        "v1",
        "Pod",
        "pods",
        ("po",),
        True,
        ("status", "binding", "eviction"),
        _fields("spec.nodeName", "status.phase"),
        True,
        {"phase": "Pending"},
    ),
    Kind("v1", "Node", "nodes", ("no",), False, ("status",), _fields("spec.unschedulable")),
    Kind("v1", "Namespace", "namespaces", ("ns",), False, ("status",), initial_status={"phase": "Active"}),
    Kind("v1", "Event", "events", ("ev",), selectable_fields=_fields("reason", "type", "involvedObject.name")),
    Kind("v1", "ConfigMap", "configmaps", ("cm",)),
    Kind("v1", "Secret", "secrets"),
    Kind("v1", "ServiceAccount", "serviceaccounts", ("sa",)),
    Kind("v1", "Service", "services", ("svc",), **_WITH_STATUS),
    Kind("v1", "Endpoints", "endpoints", ("ep",)),
    Kind("v1", "LimitRange", "limitranges", ("limits",)),
    Kind("v1", "ResourceQuota", "resourcequotas", ("quota",), **_WITH_STATUS),
    Kind("v1", "PersistentVolume", "persistentvolumes", ("pv",), False, **_WITH_STATUS),
    Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims", ("pvc",), **_WITH_STATUS),
    Kind("v1", "ReplicationController", "replicationcontrollers", ("rc",), **_SCALABLE),
    Kind("apps/v1", "Deployment", "deployments", ("deploy",), **_SCALABLE),
    Kind("apps/v1", "ReplicaSet", "replicasets", ("rs",), **_SCALABLE),
    Kind("apps/v1", "StatefulSet", "statefulsets", ("sts",), **_SCALABLE),
    Kind("apps/v1", "DaemonSet", "daemonsets", ("ds",), **_WORKLOAD),
    Kind("apps/v1", "ControllerRevision", "controllerrevisions"),
    Kind("batch/v1", "Job", "jobs", **_WORKLOAD),
    Kind("batch/v1", "CronJob", "cronjobs", ("cj",), **_WORKLOAD),
    Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", ("pdb",), **_WORKLOAD),
    Kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", ("hpa",), **_WITH_STATUS),
    Kind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", ("pc",), False),
    Kind("coordination.k8s.io/v1", "Lease", "leases"),
    Kind("discovery.k8s.io/v1", "EndpointSlice", "endpointslices"),
    Kind("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", (), False),
    Kind("storage.k8s.io/v1", "StorageClass", "storageclasses", ("sc",), False),
    Kind("storage.k8s.io/v1", "CSINode", "csinodes", (), False),
    Kind("storage.k8s.io/v1", "CSIDriver", "csidrivers", (), False),
)
