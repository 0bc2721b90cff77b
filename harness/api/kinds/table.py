"""The built-in kinds. Where two share a name, the first is the one that the name alone means."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from harness.api.kinds import advice, preparation
from harness.api.kinds.kind import Kind, ScalePaths


def _fields(*paths: str, **renamed: str) -> dict[str, str]:
    return {path: path for path in paths} | renamed


_STATUS = ("status",)
_REFERENCE = ("kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath")
_Global = partial(Kind, namespaced=False)
_Workload = partial(Kind, categories=("all",), subresources=_STATUS, has_generation=True, warns=advice.workload)
_Scalable = partial(_Workload, subresources=("status", "scale"), scale=ScalePaths())
_Access = partial(Kind, "rbac.authorization.k8s.io/v1", creates_on_update=True)
_Storage = partial(_Global, "storage.k8s.io/v1", returns_deleted=True)
_Extension = partial(_Global, categories=("api-extensions",), has_generation=True, needs_version=True)
_Admission = partial(_Extension, "admissionregistration.k8s.io/v1")

_EVENT = Kind(
    "v1",
    "Event",
    "events",
    "events:EVENT",
    ("ev",),
    selectable_fields=_fields(
        *(f"involvedObject.{key}" for key in _REFERENCE),
        "reason",
        "reportingComponent",
        "type",
        source="source.component",
    ),
    creates_on_update=True,
)
_AUTOSCALER = Kind(
    "autoscaling/v2",
    "HorizontalPodAutoscaler",
    "horizontalpodautoscalers",
    "autoscaling:AUTOSCALER",
    ("hpa",),
    ("all",),
    subresources=_STATUS,
)

BUILT_IN = (
    Kind(
        "v1",
        "Pod",
        "pods",
        "pods:POD",
        ("po",),
        ("all",),
        subresources=("status", "binding", "eviction", "resize", "ephemeralcontainers"),
        selectable_fields=_fields(
            *(
                f"spec.{key}"
                for key in ("nodeName", "restartPolicy", "schedulerName", "serviceAccountName", "hostNetwork")
            ),
            *(f"status.{key}" for key in ("phase", "podIP", "nominatedNodeName")),
        ),
        has_generation=True,
        keeps_status_on_create=True,  # Its hook sets it.
        status_may_not_change=("ownerReferences",),
        on_write=preparation.pod,
        on_subresource_write={
            "resize": preparation.pod_resize,
            "ephemeralcontainers": preparation.pod_ephemeral_containers,
        },
        on_status_write=preparation.pod_status,
        warns=advice.pod,
        returns_deleted=True,
    ),
    _Global(
        "v1",
        "Node",
        "nodes",
        "cluster:NODE",
        ("no",),
        subresources=_STATUS,
        selectable_fields=_fields("spec.unschedulable"),
        keeps_status_on_create=True,
    ),
    _Global(
        "v1",
        "Namespace",
        "namespaces",
        "cluster:NAMESPACE",
        ("ns",),
        subresources=("status", "finalize"),
        selectable_fields=_fields("status.phase"),
        on_write=preparation.namespace,
        returns_deleted=True,
    ),
    _EVENT,
    Kind("v1", "ConfigMap", "configmaps", "configuration:CONFIG_MAP", ("cm",)),
    Kind("v1", "Secret", "secrets", "configuration:SECRET", selectable_fields=_fields("type"), warns=advice.secret),
    Kind(
        "v1",
        "ServiceAccount",
        "serviceaccounts",
        short_names=("sa",),
        subresources=("token",),
        on_write=preparation.service_account,
        returns_deleted=True,
    ),
    Kind(
        "v1",
        "Service",
        "services",
        "services:SERVICE",
        ("svc",),
        ("all",),
        subresources=_STATUS,
        selectable_fields=_fields("spec.clusterIP", "spec.type"),
        on_write=preparation.service,
        warns=advice.service,
        creates_on_update=True,
        returns_deleted=True,
    ),
    Kind(
        "v1",
        "Endpoints",
        "endpoints",
        "services:ENDPOINTS",
        ("ep",),
        deprecation="v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
        creates_on_update=True,
    ),
    Kind(
        "v1",
        "LimitRange",
        "limitranges",
        "configuration:LIMIT_RANGE",
        ("limits",),
        creates_on_update=True,
        on_write=preparation.limit_range,
    ),
    Kind(
        "v1",
        "ResourceQuota",
        "resourcequotas",
        "configuration:RESOURCE_QUOTA",
        ("quota",),
        subresources=_STATUS,
        returns_deleted=True,
    ),
    _Global(
        "v1",
        "PersistentVolume",
        "persistentvolumes",
        "storage:VOLUME",
        ("pv",),
        subresources=_STATUS,
        on_write=preparation.volume,
        returns_deleted=True,
    ),
    Kind(
        "v1",
        "PersistentVolumeClaim",
        "persistentvolumeclaims",
        "storage:CLAIM",
        ("pvc",),
        subresources=_STATUS,
        on_write=preparation.claim,
        warns=advice.claim,
        returns_deleted=True,
    ),
    Kind("v1", "PodTemplate", "podtemplates", "workloads:POD_TEMPLATE", has_generation=True, returns_deleted=True),
    _Scalable(
        "v1",
        "ReplicationController",
        "replicationcontrollers",
        "workloads:REPLICATION_CONTROLLER",
        ("rc",),
        selectable_fields=_fields("status.replicas"),
        orphans_by_default=True,
    ),
    _Scalable(
        "apps/v1",
        "Deployment",
        "deployments",
        "workloads:DEPLOYMENT",
        ("deploy",),
        generation_follows=("annotations",),
        status_may_not_change=("labels",),
    ),
    _Scalable("apps/v1", "ReplicaSet", "replicasets", "workloads:REPLICA_SET", ("rs",)),
    _Scalable("apps/v1", "StatefulSet", "statefulsets", "workloads:STATEFUL_SET", ("sts",)),
    _Workload(
        "apps/v1",
        "DaemonSet",
        "daemonsets",
        "workloads:DAEMON_SET",
        ("ds",),
        on_write=preparation.daemon_set,
        on_status_write=preparation.daemon_set,
    ),
    Kind("apps/v1", "ControllerRevision", "controllerrevisions", "workloads:CONTROLLER_REVISION"),
    _Workload(
        "batch/v1",
        "Job",
        "jobs",
        "jobs:JOB",
        selectable_fields={"status.successful": "status.succeeded"},
        on_write=preparation.job,
        orphans_by_default=True,
    ),
    _Workload("batch/v1", "CronJob", "cronjobs", "cron_jobs:CRON_JOB", ("cj",)),
    Kind(
        "policy/v1",
        "PodDisruptionBudget",
        "poddisruptionbudgets",
        "workloads:DISRUPTION_BUDGET",
        ("pdb",),
        subresources=_STATUS,
        has_generation=True,
        needs_version=True,
    ),
    _AUTOSCALER,
    replace(_AUTOSCALER, api_version="autoscaling/v1", stored_as=_AUTOSCALER),
    Kind(
        "events.k8s.io/v1",
        "Event",
        "events",
        "events:EVENT_V1",
        ("ev",),
        selectable_fields=_fields(*(f"regarding.{key}" for key in _REFERENCE), "reason", "reportingController", "type"),
        stored_as=_EVENT,
        creates_on_update=True,
    ),
    _Global(
        "scheduling.k8s.io/v1",
        "PriorityClass",
        "priorityclasses",
        "cluster:PRIORITY_CLASS",
        ("pc",),
        on_write=preparation.priority_class,
    ),
    Kind("coordination.k8s.io/v1", "Lease", "leases", "cluster:LEASE", creates_on_update=True, needs_version=True),
    Kind(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        "endpointslices",
        "services:ENDPOINT_SLICE",
        has_generation=True,
        generation_follows=("labels",),
    ),
    Kind(
        "networking.k8s.io/v1",
        "Ingress",
        "ingresses",
        "networking:INGRESS",
        ("ing",),
        subresources=_STATUS,
        has_generation=True,
        warns=advice.ingress,
    ),
    _Global("networking.k8s.io/v1", "IngressClass", "ingressclasses", "networking:INGRESS_CLASS", has_generation=True),
    Kind(
        "networking.k8s.io/v1",
        "NetworkPolicy",
        "networkpolicies",
        "networking:NETWORK_POLICY",
        ("netpol",),
        has_generation=True,
    ),
    _Global(
        "node.k8s.io/v1",
        "RuntimeClass",
        "runtimeclasses",
        "cluster:RUNTIME_CLASS",
        creates_on_update=True,
        needs_version=True,
    ),
    _Access("Role", "roles", "access:ROLE"),
    _Access("RoleBinding", "rolebindings", "access:ROLE_BINDING"),
    _Access("ClusterRole", "clusterroles", "access:CLUSTER_ROLE", namespaced=False),
    _Access("ClusterRoleBinding", "clusterrolebindings", "access:CLUSTER_ROLE_BINDING", namespaced=False),
    _Global(
        "certificates.k8s.io/v1",
        "CertificateSigningRequest",
        "certificatesigningrequests",
        "certificates:SIGNING_REQUEST",
        ("csr",),
        subresources=("approval", "status"),
        selectable_fields=_fields("spec.signerName"),
        on_subresource_write={"approval": preparation.approval},
    ),
    _Storage("StorageClass", "storageclasses", "storage:STORAGE_CLASS", ("sc",)),
    _Storage("VolumeAttributesClass", "volumeattributesclasses", "storage:ATTRIBUTES_CLASS", ("vac",)),
    _Storage("CSINode", "csinodes", "storage:CSI_NODE", needs_version=True),
    _Storage("CSIDriver", "csidrivers", "storage:CSI_DRIVER", on_write=preparation.csi_driver, needs_version=True),
    _Storage(
        "VolumeAttachment",
        "volumeattachments",
        "storage:ATTACHMENT",
        subresources=_STATUS,
        status_may_not_change=None,
        needs_version=True,
    ),
    Kind("storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities", "storage:CSI_CAPACITY", needs_version=True),
    _Admission("MutatingWebhookConfiguration", "mutatingwebhookconfigurations", "webhooks:WEBHOOKS"),
    _Admission("ValidatingWebhookConfiguration", "validatingwebhookconfigurations", "webhooks:WEBHOOKS"),
    _Admission(
        "ValidatingAdmissionPolicy",
        "validatingadmissionpolicies",
        "policies:ADMISSION_POLICY",
        subresources=_STATUS,
        status_may_not_change=None,
    ),
    _Admission(
        "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", "policies:ADMISSION_POLICY_BINDING"
    ),
    _Extension(
        "apiregistration.k8s.io/v1",
        "APIService",
        "apiservices",
        "api_services:API_SERVICE",
        subresources=_STATUS,
        has_generation=False,
        status_may_not_change=None,
        on_write=preparation.api_service,
    ),
    _Extension(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "customresourcedefinitions",
        "definitions:DEFINITION",
        ("crd", "crds"),
        subresources=_STATUS,
        on_write=preparation.definition,
    ),
)
