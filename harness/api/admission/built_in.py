"""The admission steps that every cluster starts with, in order. Components add theirs at the end."""

from __future__ import annotations

from functools import lru_cache, partial

from harness.api import newer_fields
from harness.api.access.signers import SIGNING_REQUESTS
from harness.api.admission import (
    classes,
    limit_ranges,
    pod_security,
    pods,
    service_accounts,
    unenforced,
)
from harness.api.admission.chain import OPERATIONS, WRITES, Step, concerning
from harness.api.admission.configurations import BINDINGS, MUTATING, VALIDATING
from harness.api.write import AdmissionStep, Operation
from harness.core.loading import deferred
from harness.model.pods import TEMPLATE_PATHS

_CREATE: tuple[Operation] = ("CREATE",)
_UPDATE: tuple[Operation] = ("UPDATE",)
_CLAIMS = "persistentvolumeclaims"
_PROTECTED = {
    _CLAIMS: "kubernetes.io/pvc-protection",
    "persistentvolumes": "kubernetes.io/pv-protection",
    "volumeattributesclasses.storage.k8s.io": "kubernetes.io/vac-protection",
}


def _rare(path: str) -> AdmissionStep:
    """A step of this package that many tests never reach, and so do not import."""
    return deferred(f"{__package__}.{path}")


BUILT_IN = (
    Step("LimitRanger", "pods", _CREATE, limit_ranges.default_pod, is_mutating=True),
    Step("LimitRanger", "pods", _CREATE, limit_ranges.check_pod),
    Step("LimitRanger", "pods/resize", _UPDATE, limit_ranges.check_pod),
    Step("LimitRanger", _CLAIMS, WRITES, limit_ranges.check_claim),
    Step("ServiceAccount", "pods", _CREATE, service_accounts.equip, is_mutating=True),
    Step("ServiceAccount", "pods", _CREATE, service_accounts.check),
    Step("ServiceAccount", "pods/ephemeralcontainers", _UPDATE, service_accounts.check_ephemeral_containers),
    Step("PodSecurity", "namespaces", WRITES, pod_security.check_namespace),
    *(Step("PodSecurity", path, WRITES, pod_security.check_pod) for path in ("pods", "pods/ephemeralcontainers")),
    *(Step("PodSecurity", resource, WRITES, pod_security.check_workload) for resource in TEMPLATE_PATHS),
    Step("Priority", "pods", WRITES, pods.set_priority, is_mutating=True),
    Step("Priority", "priorityclasses.scheduling.k8s.io", WRITES, pods.check_one_default_priority),
    Step("DefaultTolerationSeconds", "pods", WRITES, pods.tolerate_node_trouble, is_mutating=True),
    Step("DefaultStorageClass", _CLAIMS, _CREATE, classes.default_storage_class, is_mutating=True),
    *(
        Step("StorageObjectInUseProtection", resource, _CREATE, classes.protect(finalizer), is_mutating=True)
        for resource, finalizer in _PROTECTED.items()
    ),
    Step("PersistentVolumeClaimResize", _CLAIMS, _UPDATE, classes.check_expansion),
    Step("RuntimeClass", "pods", _CREATE, pods.apply_runtime_class, is_mutating=True),
    Step("RuntimeClass", "pods", _CREATE, pods.check_overhead),
    Step("CertificateApproval", f"{SIGNING_REQUESTS}/approval", _UPDATE, _rare("certificates:check_approver")),
    Step("CertificateSigning", f"{SIGNING_REQUESTS}/status", _UPDATE, _rare("certificates:check_signer")),
    Step("CertificateSubjectRestriction", SIGNING_REQUESTS, _CREATE, _rare("certificates:check_subject")),
    Step(
        "DefaultIngressClass", "ingresses.networking.k8s.io", _CREATE, classes.default_ingress_class, is_mutating=True
    ),
    Step(
        "MutatingAdmissionWebhook",
        "*/*",
        OPERATIONS,
        _rare("webhooks:mutate"),
        is_mutating=True,
        configured_by=MUTATING,
    ),
    Step("ValidatingAdmissionPolicy", "*/*", OPERATIONS, _rare("policies:validate"), configured_by=BINDINGS),
    Step("ValidatingAdmissionWebhook", "*/*", OPERATIONS, _rare("webhooks:validate"), configured_by=VALIDATING),
    # In Kubernetes these are part of a resource's storage.
    Step(None, "pods", _CREATE, pods.adopt_app_armor_annotations, is_mutating=True),
    Step(None, "services", WRITES, _rare("services:allocate"), is_mutating=True),
    Step(None, SIGNING_REQUESTS, WRITES, _rare("certificates:note_requester"), is_mutating=True),
    Step(None, f"{SIGNING_REQUESTS}/*", _UPDATE, _rare("certificates:time_conditions"), is_mutating=True),
    Step(None, "persistentvolumes/status", WRITES, classes.time_phase, is_mutating=True),
    # These warn of what has no effect. The first comes before validation, which may miss what was dropped.
    *(Step(None, resource, WRITES, unenforced.newer_fields, is_mutating=True) for resource in newer_fields.RESOURCES),
    Step(None, "apiservices.apiregistration.k8s.io", WRITES, unenforced.api_service),
)
built_in_steps = lru_cache(maxsize=1024)(partial(concerning, BUILT_IN))
"""Those for one operation at one path, which all clusters share."""
PLUGINS = (*dict.fromkeys(step.plugin for step in BUILT_IN if step.plugin), "ResourceQuota")
"""Those that can be switched off. The controller of quotas adds the steps of the last."""
