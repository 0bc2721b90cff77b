"""The built-in admission steps, by the resource (or `resource/subresource`) whose writes they see."""

from collections.abc import Mapping

from harness.api.admission import classes, limit_ranges, pods, services, unenforced
from harness.api.write import AdmissionStep

_WEBHOOKS = "webhookconfigurations.admissionregistration.k8s.io"

MUTATING: Mapping[str, tuple[AdmissionStep, ...]] = {
    "pods": (limit_ranges.default_pod, pods.set_priority, pods.tolerate_node_trouble, pods.apply_runtime_class),
    "services": (services.allocate,),
    "persistentvolumeclaims": (classes.default_storage_class, classes.protect("kubernetes.io/pvc-protection")),
    "persistentvolumes": (classes.protect("kubernetes.io/pv-protection"),),
    "persistentvolumes/status": (classes.time_phase,),
    "volumeattributesclasses.storage.k8s.io": (classes.protect("kubernetes.io/vac-protection"),),
    "ingresses.networking.k8s.io": (classes.default_ingress_class,),
}
VALIDATING: Mapping[str, tuple[AdmissionStep, ...]] = {
    "pods": (limit_ranges.check_pod, pods.check_overhead),
    "persistentvolumeclaims": (limit_ranges.check_claim, classes.check_expansion),
    "priorityclasses.scheduling.k8s.io": (pods.check_one_default_priority,),
    "namespaces": (unenforced.pod_security,),
    f"mutating{_WEBHOOKS}": (unenforced.webhooks,),
    f"validating{_WEBHOOKS}": (unenforced.webhooks,),
    "validatingadmissionpolicybindings.admissionregistration.k8s.io": (unenforced.admission_policy,),
    "apiservices.apiregistration.k8s.io": (unenforced.api_service,),
    "customresourcedefinitions.apiextensions.k8s.io": (unenforced.definition,),
}

__all__ = ["MUTATING", "VALIDATING"]
