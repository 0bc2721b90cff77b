"""Keeps the Endpoints object of each Service that has a selector."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any

from harness.api import kubernetes_service
from harness.controllers.builtin.endpoints import backends
from harness.controllers.builtin.endpoints.backends import Port
from harness.controllers.framework.fields import omit_empty
from harness.controllers.framework.observer import PodObserver
from harness.controllers.framework.pod_cache import PodCache
from harness.model import pods
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, replace
from harness.model.objects import Object, is_terminating, with_metadata

MOST_ADDRESSES = 1000
_MANAGED_BY = "endpoints.kubernetes.io/managed-by"
_OVER_CAPACITY = "endpoints.kubernetes.io/over-capacity"
_FIELDS = ("addresses", "notReadyAddresses")


class EndpointsController(PodObserver):
    """Lists a Service's pods by their ports and their readiness."""

    kind = "Service"
    name = "endpoint-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        return not kubernetes_service.is_untouched(new) and super().wants(old, new)

    def setup(self) -> None:
        super().setup()
        self.api.watch("Endpoints", self._on_endpoints_change)

    def is_relevant(self, pod: Object) -> bool:
        return backends.has_address(pod)

    def classify(self, service: Object, pod: Object) -> Sequence[Hashable]:
        publishes_all = service["spec"].get("publishNotReadyAddresses")
        if not backends.address_of(pod, backends.families(service)[0]) or (is_terminating(pod) and not publishes_all):
            return ()
        ports = backends.ports_of(service, pod)
        if service["spec"].get("ports") and not ports:
            return ()
        field = "addresses" if publishes_all or pods.is_ready(pod) else "notReadyAddresses"
        return [(field, ports)]

    def removed(self, service: Object) -> None:
        super().removed(service)
        current = self.api.find("Endpoints", service.name, service.namespace)
        if current is not None and (service.namespace, service.name) not in self._objects:
            self.api.delete(current)

    def reconcile(self, service: Object) -> None:
        if not backends.has_backends(service) or is_terminating(service):
            return
        current = self.api.find("Endpoints", service.name, service.namespace)
        stored = (current or EMPTY).get("subsets") or []
        subsets, is_truncated = _subsets(service, self.pod_cache(service))
        labels = backends.inherited_labels(service)
        if current is not None and _have_same_content(stored, subsets):
            if {key: value for key, value in current.labels.items() if key != _MANAGED_BY} == labels:
                return
        elif current is None and not self.may_create(service):
            return
        blank = Object(
            apiVersion="v1", kind="Endpoints", metadata=FrozenDict(name=service.name, namespace=service.namespace)
        )
        base = current or blank
        annotations = replace(base.annotations, **{_OVER_CAPACITY: "truncated" if is_truncated else None})
        wanted = with_metadata(base, labels=labels | {_MANAGED_BY: self.name}, annotations=annotations or None)
        wanted = replace(wanted, subsets=subsets or None)
        if current is None:
            self.api.create(wanted)
        else:
            self.api.update(wanted)

    def _on_endpoints_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and new is None:
            self.enqueue(old)


def _subsets(service: Object, cache: PodCache) -> tuple[list[Json], bool]:
    """One subset for each set of ports, and whether addresses had to be left out. The unready are the first to be."""
    family = backends.families(service)[0]
    room = MOST_ADDRESSES
    subsets: dict[tuple[Port, ...], dict[str, Any]] = {}

    def address(pod: Object) -> Json:
        return FrozenDict(ip=backends.address_of(pod, family), **backends.describe(service, pod))

    groups: list[Any] = list(cache.groups)
    for field, ports in sorted(groups):
        addresses = list(islice(cache.rendered((field, ports), address), max(room, 0)))
        room -= cache.count((field, ports))
        if addresses:
            subset = subsets.setdefault(ports, omit_empty(ports=[port.to_json() for port in ports]))
            subset[field] = FrozenList(sorted(addresses, key=itemgetter("ip")))
    return list(subsets.values()), room < 0


def _have_same_content(stored: Sequence[Json], wanted: Sequence[Json]) -> bool:
    if stored == wanted:
        return True
    if len(stored) == len(wanted) == 1 and _sizes(stored[0]) != _sizes(wanted[0]):
        return False
    return _content(stored) == _content(wanted)


def _sizes(subset: Json) -> list[int]:
    return [len(subset.get(field) or ()) for field in _FIELDS]


def _content(subsets: Sequence[Json]) -> object:
    """Subsets in a form to compare, in which no order counts."""
    content: dict[object, dict[object, Json]] = {}
    for subset in subsets:
        for field in _FIELDS:
            if addresses := subset.get(field):
                for port in subset.get("ports") or [{}]:
                    content.setdefault((field, Port.of(port)), {}).update(_by_identity(addresses))
    return content


def _by_identity(addresses: Sequence[Json]) -> dict[object, Json]:
    return {(each["ip"], each["targetRef"].get("uid") if "targetRef" in each else None): each for each in addresses}
