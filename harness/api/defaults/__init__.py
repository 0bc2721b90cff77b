"""The defaults of the built-in kinds, by the name of the struct that they belong to.

A default is a mapping of constants for absent fields, or a rule that changes the struct's fields in place. Both run
after the struct's own fields were decoded and defaulted, so what they add must be complete and frozen.
"""

from harness.api.defaults import cluster, pods, services, storage, workloads
from harness.api.defaults.common import Defaults

DEFAULTS: Defaults = {
    **pods.DEFAULTS,
    **workloads.DEFAULTS,
    **services.DEFAULTS,
    **storage.DEFAULTS,
    **cluster.DEFAULTS,
}

FIELD_DEFAULTS = {("core.v1.Pod", "spec"): pods.default_spec_of_pod}
"""For a struct that gets more defaults in one place than elsewhere."""

DISABLED_FIELDS = {
    "core.v1.Container": ("restartPolicyRules",),
    "core.v1.EphemeralContainer": ("restartPolicyRules",),
    "core.v1.ContainerStatus": ("allocatedResourcesStatus", "stopSignal"),
    "core.v1.EnvVarSource": ("fileKeyRef",),
    "core.v1.Lifecycle": ("stopSignal",),
    "core.v1.NodeSpec": ("configSource",),
    "core.v1.PodSpec": ("hostnameOverride",),
    "core.v1.PodStatus": ("extendedResourceClaimStatus",),
    "core.v1.Volume": ("image",),
    "core.v1.VolumeProjection": ("clusterTrustBundle", "podCertificate"),
    "apps.v1.DeploymentStatus": ("terminatingReplicas",),
    "apps.v1.ReplicaSetStatus": ("terminatingReplicas",),
    "apps.v1.RollingUpdateStatefulSetStrategy": ("maxUnavailable",),
    "autoscaling.v2.HPAScalingRules": ("tolerance",),
    "coordination.v1.LeaseSpec": ("strategy", "preferredHolder"),
    "discovery.v1.Endpoint": ("deprecatedTopology",),
}
"""Fields behind feature gates that are off in Kubernetes 1.34. The server accepts them and drops them."""

__all__ = ["DEFAULTS", "DISABLED_FIELDS", "FIELD_DEFAULTS"]
