"""The built-in controllers by name."""

from collections.abc import Callable, Collection
from typing import Protocol

from harness.api import Api
from harness.controllers.autoscaler import AutoscalerNotice
from harness.controllers.cronjob import CronJobController
from harness.controllers.daemonset import DaemonSetController
from harness.controllers.deployment import DeploymentController
from harness.controllers.disruption import DisruptionController
from harness.controllers.endpoints import EndpointsController, EndpointSliceController, MirroringController
from harness.controllers.garbage_collector import GarbageCollector
from harness.controllers.job import JobController, StrayPodController
from harness.controllers.namespace import NamespaceController
from harness.controllers.node_lifecycle import NodeLifecycleController
from harness.controllers.pod_gc import PodCollector
from harness.controllers.replicaset import ReplicaSetController, ReplicationControllerController
from harness.controllers.resourcequota import QuotaController
from harness.controllers.serviceaccount import ServiceAccountController, TokenNotice
from harness.controllers.statefulset import StatefulSetController
from harness.controllers.taint_eviction import TaintEvictionController
from harness.controllers.ttl_after_finished import TtlController
from harness.controllers.volume import (
    AttributesClassController,
    ClaimController,
    EphemeralVolumeController,
    VolumeController,
)
from harness.core.errors import ConfigError, suggestion


class Startable(Protocol):
    def start(self, api: Api) -> None: ...


BUILT_IN: dict[str, tuple[Callable[[], Startable], ...]] = {
    "serviceaccount": (ServiceAccountController, TokenNotice),
    "deployment": (DeploymentController,),
    "replicaset": (ReplicaSetController, ReplicationControllerController),
    "statefulset": (StatefulSetController,),
    "daemonset": (DaemonSetController,),
    "job": (JobController, StrayPodController),
    "cronjob": (CronJobController,),
    "ttl-after-finished": (TtlController,),
    "garbage-collector": (GarbageCollector,),
    "pod-gc": (PodCollector,),
    "namespace": (NamespaceController,),
    "disruption": (DisruptionController,),
    "endpoints": (EndpointsController, EndpointSliceController, MirroringController),
    "volume": (ClaimController, VolumeController, EphemeralVolumeController, AttributesClassController),
    "resourcequota": (QuotaController,),
    "node-lifecycle": (NodeLifecycleController,),
    "taint-eviction": (TaintEvictionController,),
    "horizontal-pod-autoscaler": (AutoscalerNotice,),
}


def start_controllers(api: Api, names: bool | Collection[str] = True) -> None:
    """Start all built-in controllers, none, or those that are named. `"-job"` stands for all but that one."""
    wanted = chosen_controllers(names)
    for name, classes in BUILT_IN.items():
        if name in wanted:
            for controller in classes:
                controller().start(api)


def chosen_controllers(names: bool | Collection[str]) -> Collection[str]:
    if isinstance(names, bool):
        return BUILT_IN if names else ()
    if isinstance(names, str) or not isinstance(names, Collection) or not all(isinstance(n, str) for n in names):
        raise ConfigError(f'controllers= takes True, False or a set of names, such as {{"job"}}; got {names!r}')
    left_out = {name[1:] for name in names if name.startswith("-")}
    named = {name for name in names if not name.startswith("-")}
    for name in sorted((named | left_out) - BUILT_IN.keys()):
        hint = suggestion(name, BUILT_IN) or f"; the controllers are {', '.join(BUILT_IN)}"
        raise ConfigError(f'no controller "{name}"{hint}')
    if named and left_out:
        raise ConfigError(f"controllers= names either those to run or those to leave out, but got {sorted(names)}")
    return BUILT_IN.keys() - left_out if left_out else named
