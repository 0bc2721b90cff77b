"""The resources that one sequence is about."""

from dataclasses import dataclass

from tests.conformance.sequences import objects
from tests.conformance.sequences.objects import some, words

GROUP = "sequences.example.com"


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    content: object
    subresources: tuple = ()
    namespaced: bool = True

    def make(self, rng, name, with_status):
        content = {key: value for key, value in self.content(rng).items() if with_status or key != "status"}
        head = {"apiVersion": self.api_version, "kind": self.kind}
        return {**head, "metadata": {"name": name, **objects.metadata(rng)}, **content}

    @property
    def path(self):
        root = "/api/v1" if self.api_version == "v1" else f"/apis/{self.api_version}"
        return f"{root}{'/namespaces/$ns' * self.namespaced}/{self.kind.lower()}s"


STATUS, SCALABLE = ("status",), ("status", "scale")
PODS = Resource("v1", "Pod", objects.pod, STATUS)
THEMES = {
    "configmaps": [Resource("v1", "ConfigMap", lambda rng: {"data": words(rng)})],
    "secrets": [Resource("v1", "Secret", lambda rng: some(rng, stringData=words(rng), data={"a": "eA=="}))],
    "leases": [Resource("coordination.k8s.io/v1", "Lease", lambda rng: {"spec": {"holderIdentity": "a"}})],
    "deployments": [Resource("apps/v1", "Deployment", objects.deployment, SCALABLE)],
    "replicasets": [Resource("apps/v1", "ReplicaSet", objects.workload, SCALABLE)],
    "statefulsets": [Resource("apps/v1", "StatefulSet", objects.workload, SCALABLE)],
    "controllers": [Resource("v1", "ReplicationController", objects.replication_controller, SCALABLE)],
    "jobs": [Resource("batch/v1", "Job", objects.job, STATUS)],
    "cronjobs": [Resource("batch/v1", "CronJob", objects.cron_job, STATUS)],
    # With no status: the real server creates a Service when the status of a missing one is written.
    "services": [Resource("v1", "Service", objects.service)],
    "daemonsets": [Resource("apps/v1", "DaemonSet", objects.daemon_set, STATUS)],
    "accounts": [Resource("v1", "ServiceAccount", objects.account)],
    "roles": [Resource("rbac.authorization.k8s.io/v1", "Role", objects.role)],
    "nodes": [Resource("v1", "Node", objects.node, STATUS, namespaced=False)],
    "namespaces": [Resource("v1", "Namespace", objects.namespace, ("status", "finalize"), namespaced=False)],
    "pods": [PODS],
    "evictions": [PODS, PODS, Resource("policy/v1", "PodDisruptionBudget", objects.budget, STATUS)],
    "events": [Resource("v1", "Event", objects.core_event), Resource("events.k8s.io/v1", "Event", objects.new_event)],
    "autoscalers": [Resource("autoscaling/v2", "HorizontalPodAutoscaler", objects.new_autoscaler, STATUS)],
    "old autoscalers": [Resource("autoscaling/v1", "HorizontalPodAutoscaler", objects.old_autoscaler, STATUS)],
    "widgets": [Resource(f"{GROUP}/v1", "Widget", objects.widget, SCALABLE)],
    "versions": [Resource(f"{GROUP}/{version}", "Widget", objects.widget, ("scale",)) for version in ("v1", "v2")],
}

_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}
_PART = {"type": "object", "required": ["name"], "properties": {"name": _TEXT, "size": _NUMBER}}
_SPEC = {
    "replicas": {**_NUMBER, "default": 1},
    "colour": _TEXT,
    "parts": {"type": "array", "items": _PART, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]},
    "tags": {"type": "array", "items": _TEXT, "x-kubernetes-list-type": "set"},
    "steps": {"type": "array", "items": _TEXT},
    "whole": {"type": "object", "additionalProperties": _TEXT, "x-kubernetes-map-type": "atomic"},
    "notes": {"type": "object", "additionalProperties": _TEXT},
    "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": True},
}
_ROOT = {
    "spec": {"type": "object", "properties": _SPEC},
    "status": {"type": "object", "properties": {"replicas": _NUMBER, "phase": _TEXT}},
}
_VERSION = {
    "served": True,
    "schema": {"openAPIV3Schema": {"type": "object", "properties": _ROOT}},
    "subresources": {
        "status": {},
        "scale": {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"},
    },
}
WIDGET_DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": f"widgets.{GROUP}"},
    "spec": {
        "group": GROUP,
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [{"name": "v1", "storage": True, **_VERSION}, {"name": "v2", "storage": False, **_VERSION}],
    },
}
