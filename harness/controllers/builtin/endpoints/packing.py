"""Dealing endpoints out to EndpointSlices. An endpoint stays in the slice that has it, so few slices are written."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice, repeat

from harness.api import Api
from harness.controllers.builtin.endpoints.backends import Port
from harness.controllers.framework.retries import attempt_all
from harness.controllers.framework.selection import controlled
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, derived, freeze, replace
from harness.model.objects import Object, controller_reference, is_terminating, with_metadata

MANAGED_BY = "endpointslice.kubernetes.io/managed-by"
SERVICE_NAME = "kubernetes.io/service-name"

Shape = tuple[str, tuple[Port, ...]]
"""What the endpoints of one slice share: the address type and the ports."""
Identity = str
"""An endpoint's address, and the uid of what is behind it. Text keeps its hash, as a tuple does not."""


def identity(endpoint: Json) -> Identity:
    addresses = endpoint.get("addresses") or ("",)
    return f"{addresses[0]} {endpoint.get('targetRef', EMPTY).get('uid', '')}"


@derived
def _identities(endpoints: Iterable[Json]) -> list[Identity]:
    return [identity(each) for each in endpoints]


@dataclass(slots=True)
class _Draft:
    """What one slice is to hold, and the stored slice that it will replace."""

    shape: Shape
    endpoints: list[Json]
    stored: Object | None = None


@dataclass(frozen=True, slots=True)
class SliceWriter:
    """Writes the slices that one manager keeps for one owner, each with up to `capacity` endpoints."""

    api: Api
    owner: Object
    manager: str
    labels: Json
    capacity: int

    def pack(self, wanted: Mapping[Shape, Iterable[tuple[Identity, Json]]], placeholders: Iterable[str] = ()) -> None:
        """Make the slices hold `wanted`. An address type in `placeholders` gets an empty slice if it has no other."""
        unplaced = {shape: dict(endpoints) for shape, endpoints in wanted.items()}
        drafts = [self._keep(stored, unplaced) for stored in self._slices()]
        for shape, remaining in unplaced.items():
            rest = iter(remaining.values())
            for draft in drafts:
                if draft.shape == shape:
                    draft.endpoints += islice(rest, max(self.capacity - len(draft.endpoints), 0))
            while batch := list(islice(rest, self.capacity)):
                drafts.append(_Draft(shape, batch))
        kept = [draft for draft in drafts if draft.endpoints]
        spare = [draft for draft in drafts if not draft.endpoints]
        kept += [_Draft((family, ()), []) for family in placeholders if all(each.shape[0] != family for each in kept)]
        for draft in kept:
            reusable = next((each for each in spare if each.shape[0] == draft.shape[0]), None)
            if draft.stored is None and reusable is not None:
                draft.stored = spare.pop(spare.index(reusable)).stored
        attempt_all(kept, self._write)
        attempt_all([draft.stored for draft in spare if draft.stored], self.api.delete)

    def _slices(self) -> list[Object]:
        slices = controlled(self.api, "EndpointSlice", self.owner)
        return [each for each in slices if each.labels.get(MANAGED_BY) == self.manager and not is_terminating(each)]

    @staticmethod
    def _keep(stored: Object, unplaced: Mapping[Shape, dict[Identity, Json]]) -> _Draft:
        shape = _shape_of(stored)
        remaining = unplaced.get(shape, {})
        # This sees every endpoint whenever one pod changes, hence `map`.
        still_wanted = map(remaining.pop, _identities(stored.get("endpoints") or ()), repeat(None))
        return _Draft(shape, list(filter(None, still_wanted)), stored)

    def _write(self, draft: _Draft) -> None:
        labels = {**self.labels, SERVICE_NAME: self.owner.name, MANAGED_BY: self.manager}
        stored = draft.stored
        if stored and stored.labels == labels and _is_up_to_date(stored, draft):
            return
        metadata = FrozenDict(
            generateName=f"{self.owner.name}-",
            namespace=self.owner.namespace,
            ownerReferences=freeze([controller_reference(self.owner)]),
        )
        base = stored or Object(apiVersion="discovery.k8s.io/v1", kind="EndpointSlice", metadata=metadata)
        ports = [{"name": "", **port.to_json()} for port in draft.shape[1]]
        endpoints = FrozenList(draft.endpoints)
        wanted = replace(base, addressType=draft.shape[0], endpoints=endpoints or None, ports=ports or None)
        wanted = with_metadata(wanted, labels=labels)
        if stored is None:
            self.api.create(wanted)
        else:
            self.api.update(wanted)


def _is_up_to_date(stored: Object, draft: _Draft) -> bool:
    return _shape_of(stored) == draft.shape and (stored.get("endpoints") or []) == draft.endpoints


def _shape_of(stored: Object) -> Shape:
    return stored["addressType"], tuple(sorted(map(Port.of, stored.get("ports") or ())))
