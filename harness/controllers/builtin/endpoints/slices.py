"""Keeps the EndpointSlices of each Service that has a selector."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

from harness.api import kubernetes_service
from harness.controllers.builtin.endpoints import backends
from harness.controllers.builtin.endpoints.packing import Identity, SliceWriter, identity
from harness.controllers.framework.fields import omit_empty
from harness.controllers.framework.observer import PodObserver
from harness.model import pods
from harness.model.frozen import Json, freeze
from harness.model.objects import Object, full_name, is_terminating

_ZONE = "topology.kubernetes.io/zone"
_TOPOLOGY_MODE = "service.kubernetes.io/topology-mode"
_MANAGER = "endpointslice-controller.k8s.io"
_SLICE_CAPACITY = 100


class EndpointSliceController(PodObserver):
    """Lists a Service's pods by their address family and their ports."""

    kind = "Service"
    name = "endpointslice-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        return not kubernetes_service.is_untouched(new) and super().wants(old, new)

    def setup(self) -> None:
        super().setup()
        self.api.watch("EndpointSlice", self._on_slice_change)

    def is_relevant(self, pod: Object) -> bool:
        return backends.has_address(pod)

    def classify(self, service: Object, pod: Object) -> Sequence[Hashable]:
        served = [family for family in backends.families(service) if backends.address_of(pod, family)]
        return [(family, backends.ports_of(service, pod)) for family in served]

    def reconcile(self, service: Object) -> None:
        if not backends.has_backends(service) or is_terminating(service) or not self.may_create(service):
            return
        if service.annotations.get(_TOPOLOGY_MODE, "").lower() == "auto":
            message = f"Service {full_name(service)} gets no hints: {_TOPOLOGY_MODE} is not simulated"
            self.api.runtime.warn_once(_TOPOLOGY_MODE, message)
        cache = self.pod_cache(service)
        shapes: list[Any] = list(cache.groups)
        wanted = {shape: cache.rendered(shape, partial(self._endpoint, service, shape[0])) for shape in shapes}
        writer = SliceWriter(self.api, service, _MANAGER, backends.inherited_labels(service), _SLICE_CAPACITY)
        writer.pack(wanted, backends.families(service))

    def _endpoint(self, service: Object, family: str, pod: Object) -> tuple[Identity, Json]:
        is_serving = pods.is_ready(pod)
        is_leaving = is_terminating(pod)
        is_ready = bool(service["spec"].get("publishNotReadyAddresses")) or (is_serving and not is_leaving)
        node = self.api.find("Node", pods.node_name(pod))
        zone = node and node.labels.get(_ZONE)
        distribution = service["spec"].get("trafficDistribution")
        hints = {}
        if is_ready and distribution and zone:
            hints["forZones"] = [{"name": zone}]
        if is_ready and distribution == "PreferSameNode" and node:
            hints["forNodes"] = [{"name": node.name}]
        endpoint = {
            "addresses": [backends.address_of(pod, family)],
            "conditions": {"ready": is_ready, "serving": is_serving, "terminating": is_leaving},
            **backends.describe(service, pod),
            **omit_empty(zone=zone, hints=hints),
        }
        return identity(endpoint), freeze(endpoint)

    def _on_slice_change(self, old: Object | None, new: Object | None) -> None:
        cause = self.api.cause
        if old is not None and (cause is None or cause.actor != self.name):
            self._worker.on_owned_change(old, new)
