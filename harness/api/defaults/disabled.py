"""Fields behind feature gates that are off in Kubernetes 1.34. The server accepts them, and drops them."""

from __future__ import annotations

from harness.api.defaults.common import Defaults, Fields, Rule
from harness.model.frozen import FrozenList, replace


def _dropping(*keys: str) -> Rule:
    def drop(fields: Fields) -> None:
        for key in keys:
            if key in fields:
                del fields[key]

    return drop


def _container_rules(container: Fields) -> None:
    container.pop("restartPolicyRules", None)
    if container.get("restartPolicy", "Always") != "Always":
        del container["restartPolicy"]
    if "stopSignal" in container.get("lifecycle", ()) and (
        hooks := replace(container.pop("lifecycle"), stopSignal=None)
    ):
        container["lifecycle"] = hooks


def _pod_rules(spec: Fields) -> None:
    """Only an init container may have a restart policy, and an image is no volume."""
    spec.pop("hostnameOverride", None)
    for container in spec.get("containers", ()):
        if "restartPolicy" in container:
            spec["containers"] = FrozenList([replace(each, restartPolicy=None) for each in spec["containers"]])
            break
    if "volumes" in spec and (images := [volume["name"] for volume in spec["volumes"] if "image" in volume]):
        if kept := [volume for volume in spec.pop("volumes") if "image" not in volume]:
            spec["volumes"] = FrozenList(kept)
        for key in [key for key in ("containers", "initContainers") if key in spec]:
            spec[key] = FrozenList(
                replace(
                    each,
                    volumeMounts=[mount for mount in each.get("volumeMounts", ()) if mount["name"] not in images]
                    or None,
                )
                for each in spec[key]
            )


DEFAULTS: Defaults = {
    "core.v1.Container": (_container_rules,),
    "core.v1.EphemeralContainer": (_container_rules, _dropping("restartPolicy")),
    "core.v1.ContainerStatus": (_dropping("allocatedResourcesStatus", "stopSignal"),),
    "core.v1.EnvVarSource": (_dropping("fileKeyRef"),),
    "core.v1.NodeSpec": (_dropping("configSource"),),
    "core.v1.PodSpec": (_pod_rules,),
    "core.v1.PodStatus": (_dropping("extendedResourceClaimStatus"),),
    "core.v1.VolumeProjection": (_dropping("clusterTrustBundle", "podCertificate"),),
    "apps.v1.DeploymentStatus": (_dropping("terminatingReplicas"),),
    "apps.v1.ReplicaSetStatus": (_dropping("terminatingReplicas"),),
    "apps.v1.RollingUpdateStatefulSetStrategy": (_dropping("maxUnavailable"),),
    "autoscaling.v2.HPAScalingRules": (_dropping("tolerance"),),
    "coordination.v1.LeaseSpec": (_dropping("strategy", "preferredHolder"),),
    "discovery.v1.Endpoint": (_dropping("deprecatedTopology"),),
    "storage.v1.CSIDriverSpec": (_dropping("nodeAllocatableUpdatePeriodSeconds"),),
    "storage.v1.VolumeError": (_dropping("errorCode"),),
}
