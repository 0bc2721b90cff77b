"""`Controllers`: the component that runs the built-in controllers, chosen by name, and users' own."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache, partial
from typing import Any, Self

from harness.api import Api
from harness.api.access.built_in import CLUSTER_ROLES
from harness.api.access.signers import SIGNING_REQUESTS
from harness.controllers.framework.controller import Controller
from harness.core.loading import load
from harness.core.switches import switched_on

BUILT_IN: dict[str, dict[str, str]] = {
    "serviceaccount": {
        "serviceaccount:ServiceAccountController": "namespaces",
        "token_secrets:TokenSecretController": "secrets",
    },
    "deployment": {"deployment.controller:DeploymentController": "deployments.apps"},
    "replicaset": {
        "replicaset:ReplicaSetController": "replicasets.apps",
        "replicaset:ReplicationControllerController": "replicationcontrollers",
    },
    "statefulset": {"statefulset.controller:StatefulSetController": "statefulsets.apps"},
    "daemonset": {"daemonset.controller:DaemonSetController": "daemonsets.apps"},
    "job": {"job.controller:JobController": "jobs.batch", "job.orphans:OrphanPodController": "pods"},
    "cronjob": {"cronjob.controller:CronJobController": "cronjobs.batch"},
    "ttl-after-finished": {"ttl_after_finished:TtlController": "jobs.batch"},
    "garbage-collector": {"garbage_collector:GarbageCollector": "namespaces"},
    "pod-gc": {"pod_gc:PodCollector": "pods"},
    "namespace": {"namespace:NamespaceController": "namespaces"},
    "disruption": {"disruption:DisruptionController": "poddisruptionbudgets.policy"},
    "endpoints": {
        "endpoints.endpoints:EndpointsController": "services",
        "endpoints.slices:EndpointSliceController": "services",
        "endpoints.mirroring:MirroringController": "endpoints",
    },
    "volume": {
        "volume.claims:ClaimController": "persistentvolumeclaims",
        "volume.volumes:VolumeController": "persistentvolumes",
        "volume.ephemeral:EphemeralVolumeController": "pods",
        "volume.attributes_classes:AttributesClassController": "volumeattributesclasses.storage.k8s.io",
    },
    "attach-detach": {"volume.attach_detach:AttachDetachController": "persistentvolumes"},
    "csi-attacher": {"volume.attacher:CsiAttacher": "volumeattachments.storage.k8s.io"},
    "clusterrole-aggregation": {"aggregation:AggregationController": CLUSTER_ROLES},
    "certificates": {f"certificates:{name}": SIGNING_REQUESTS for name in ("Approver", "Signer", "Cleaner")},
    "resourcequota": {"resourcequota.controller:QuotaController": "resourcequotas"},
    "node-lifecycle": {"node_lifecycle.controller:NodeLifecycleController": "nodes"},
    "taint-eviction": {"taint_eviction:TaintEvictionController": "nodes"},
    "horizontal-pod-autoscaler": {},  # A component of its own, since it needs the load.
}
"""For each of Kubernetes' names, the classes in `builtin` that do its work, each with a resource.

A class is neither imported nor started until somebody reads or writes its resource.
"""


class Controllers:
    """The controller manager of one cluster."""

    def __init__(self) -> None:
        self.reconciled_kinds: list[str] = []
        """The kinds for which the user has installed a controller."""
        self.attaches_volumes = False

    def start(self, api: Api, *, names: bool | Collection[str] = True) -> None:
        """Start all built-in controllers, none, or those that are named. `"-job"` stands for all but that one."""
        self._api = api
        wanted = chosen_controllers(names)
        self.attaches_volumes = "attach-detach" in wanted
        for name, classes in BUILT_IN.items():
            if name in wanted:
                for path, resource in classes.items():
                    api.when_used(resource, partial(_start_built_in, api, path))

    def fork(self) -> Self:
        """A new one: built-in controllers learn all from the store, as after a restart."""
        return type(self)()

    def install(self, controller: Controller, name: str | None, weight: int) -> None:
        """Start a user's controller. A weight means nothing to it."""
        controller.start(self._api, name)
        self._api.runtime.log.users_actors.add(controller.name)
        self.reconciled_kinds.append(self._api.kinds.named(controller.kind).kind)


def _start_built_in(api: Api, path: str) -> None:
    _built_in_class(path)().start(api)


@cache
def _built_in_class(path: str) -> Any:
    return load(f"harness.controllers.builtin.{path}")


def chosen_controllers(names: bool | Collection[str]) -> Collection[str]:
    """The names that `Cluster(controllers=...)` selects, or `ConfigError`."""
    return switched_on(names, BUILT_IN, argument="controllers", noun="controller")
