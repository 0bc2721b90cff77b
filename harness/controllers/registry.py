"""`Controllers`: the component that runs the built-in controllers, chosen by name, and users' own."""

from collections.abc import Callable, Collection
from typing import Protocol, Self

from harness.api import Api
from harness.api.access.built_in import CLUSTER_ROLES
from harness.api.access.signers import SIGNING_REQUESTS
from harness.controllers.builtin.cronjob.controller import CronJobController
from harness.controllers.builtin.daemonset.controller import DaemonSetController
from harness.controllers.builtin.deployment.controller import DeploymentController
from harness.controllers.builtin.disruption import DisruptionController
from harness.controllers.builtin.endpoints.endpoints import EndpointsController
from harness.controllers.builtin.endpoints.mirroring import MirroringController
from harness.controllers.builtin.endpoints.slices import EndpointSliceController
from harness.controllers.builtin.garbage_collector import GarbageCollector
from harness.controllers.builtin.job.controller import JobController
from harness.controllers.builtin.job.orphans import OrphanPodController
from harness.controllers.builtin.namespace import NamespaceController
from harness.controllers.builtin.node_lifecycle.controller import NodeLifecycleController
from harness.controllers.builtin.pod_gc import PodCollector
from harness.controllers.builtin.replicaset import ReplicaSetController, ReplicationControllerController
from harness.controllers.builtin.resourcequota.controller import QuotaController
from harness.controllers.builtin.serviceaccount import ServiceAccountController
from harness.controllers.builtin.statefulset.controller import StatefulSetController
from harness.controllers.builtin.taint_eviction import TaintEvictionController
from harness.controllers.builtin.token_secrets import TokenSecretController
from harness.controllers.builtin.ttl_after_finished import TtlController
from harness.controllers.builtin.volume.attributes_classes import AttributesClassController
from harness.controllers.builtin.volume.claims import ClaimController
from harness.controllers.builtin.volume.ephemeral import EphemeralVolumeController
from harness.controllers.builtin.volume.volumes import VolumeController
from harness.controllers.framework.controller import Controller
from harness.controllers.framework.first_use import on_first_use
from harness.core.switches import switched_on


class Startable(Protocol):
    """A built-in controller. Those that follow many kinds at once do not derive from `Controller`."""

    def start(self, api: Api) -> None: ...


_PACKAGE = "harness.controllers.builtin"
BUILT_IN: dict[str, tuple[Callable[[], Startable], ...]] = {
    "serviceaccount": (ServiceAccountController, TokenSecretController),
    "deployment": (DeploymentController,),
    "replicaset": (ReplicaSetController, ReplicationControllerController),
    "statefulset": (StatefulSetController,),
    "daemonset": (DaemonSetController,),
    "job": (JobController, OrphanPodController),
    "cronjob": (CronJobController,),
    "ttl-after-finished": (TtlController,),
    "garbage-collector": (GarbageCollector,),
    "pod-gc": (PodCollector,),
    "namespace": (NamespaceController,),
    "disruption": (DisruptionController,),
    "endpoints": (EndpointsController, EndpointSliceController, MirroringController),
    "volume": (ClaimController, VolumeController, EphemeralVolumeController, AttributesClassController),
    "attach-detach": (on_first_use("persistentvolumes", f"{_PACKAGE}.volume.attach_detach:AttachDetachController"),),
    "csi-attacher": (on_first_use("volumeattachments.storage.k8s.io", f"{_PACKAGE}.volume.attacher:CsiAttacher"),),
    "clusterrole-aggregation": (on_first_use(CLUSTER_ROLES, f"{_PACKAGE}.aggregation:AggregationController"),),
    "certificates": tuple(
        on_first_use(SIGNING_REQUESTS, f"{_PACKAGE}.certificates:{name}") for name in ("Approver", "Signer", "Cleaner")
    ),
    "resourcequota": (QuotaController,),
    "node-lifecycle": (NodeLifecycleController,),
    "taint-eviction": (TaintEvictionController,),
    "horizontal-pod-autoscaler": (),  # A component of its own, since it needs the load.
}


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
                for controller in classes:
                    controller().start(api)

    def fork(self) -> Self:
        """A new one: built-in controllers learn all from the store, as after a restart."""
        return type(self)()

    def install(self, controller: Controller, name: str | None, weight: int) -> None:
        """Start a user's controller. A weight means nothing to it."""
        controller.start(self._api, name)
        self._api.runtime.log.users_actors.add(controller.name)
        self.reconciled_kinds.append(self._api.kinds.named(controller.kind).kind)


def chosen_controllers(names: bool | Collection[str]) -> Collection[str]:
    """The names that `Cluster(controllers=...)` selects, or `ConfigError`."""
    return switched_on(names, BUILT_IN, argument="controllers", noun="controller")
