"""Mirrors the hand-written Endpoints of a Service without a selector into EndpointSlices."""

from __future__ import annotations

from harness.api import kubernetes_service
from harness.controllers.builtin.endpoints.backends import Port, family_of
from harness.controllers.builtin.endpoints.packing import Identity, Shape, SliceWriter, identity
from harness.controllers.framework.base import BuiltInController
from harness.model.frozen import Json, freeze
from harness.model.objects import Object, key_of

_SKIP = "endpointslice.kubernetes.io/skip-mirror"
_MANAGER = "endpointslicemirroring-controller.k8s.io"
_SLICE_CAPACITY = 1000


class MirroringController(BuiltInController):
    """Keeps the slices of each Endpoints object that is to be mirrored."""

    kind = "Endpoints"
    name = "endpointslice-mirroring-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        if kubernetes_service.is_untouched(new):
            return False
        return old is None or self._is_mirrored(new) or new.labels != old.labels

    def setup(self) -> None:
        self.watch("Service", lambda service: [key_of(service)])

    def reconcile(self, endpoints: Object) -> None:
        wanted = _by_shape(endpoints) if self._is_mirrored(endpoints) else {}
        if self.may_create(endpoints):
            SliceWriter(self.api, endpoints, _MANAGER, endpoints.labels, _SLICE_CAPACITY).pack(wanted)

    def _is_mirrored(self, endpoints: Object) -> bool:
        service = self.api.find("Service", endpoints.name, endpoints.namespace)
        return service is not None and not service["spec"].get("selector") and endpoints.labels.get(_SKIP) != "true"


def _by_shape(endpoints: Object) -> dict[Shape, list[tuple[Identity, Json]]]:
    """The addresses of an Endpoints object, in the form that a slice holds."""
    wanted: dict[Shape, list[tuple[Identity, Json]]] = {}
    for subset in endpoints.get("subsets") or ():
        ports = tuple(sorted(map(Port.of, subset.get("ports") or ())))
        for field in ("addresses", "notReadyAddresses"):
            for address in subset.get(field) or ():
                details = {key: value for key, value in address.items() if key != "ip"}
                endpoint = {"addresses": [address["ip"]], "conditions": {"ready": field == "addresses"}, **details}
                wanted.setdefault((family_of(address["ip"]), ports), []).append((identity(endpoint), freeze(endpoint)))
    return wanted
