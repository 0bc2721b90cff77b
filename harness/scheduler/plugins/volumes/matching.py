"""What would become, on each node, of the claims that wait for their first consumer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from harness.api import Api
from harness.model.frozen import EMPTY, Json, dig
from harness.model.node_affinity import node_terms
from harness.model.objects import Key, Object, key_of
from harness.model.quantity import whole
from harness.model.selectors import Requirement, Selector, label_selector
from harness.model.storage import (
    SELECTED_NODE,
    capacity,
    class_name,
    is_reserved_for,
    mismatch,
    requested_size,
    volume_selector,
)
from harness.scheduler.framework import Column, Mask, NodeTable
from harness.scheduler.plugins.node_terms import matching_any
from harness.scheduler.plugins.volumes.claims import class_of

PROVISION = -1


class Prospect(NamedTuple):
    """The volume that one claim would get on each node."""

    claim: Object
    volumes: Sequence[Object]
    choice: Column
    """For each node, an index into `volumes`, or `PROVISION`."""


class Prospects(NamedTuple):
    """The prospect of each of a pod's unbound claims, and the nodes that they rule out."""

    claims: Sequence[Prospect]
    unmatched: Mask
    """Nodes on which a claim finds no volume, and can't have one made."""
    cramped: Mask
    """Nodes on which the driver reports too little capacity."""


def reachable_from(volume: Object, nodes: NodeTable) -> Mask:
    """The nodes that match the volume's node affinity, of which upstream reads the labels alone."""
    required = dig(volume, ("spec", "nodeAffinity", "required"))
    if required is None:
        return nodes.everywhere
    terms = node_terms(required)
    if any(term.name and not term.labels.requirements for term in terms):
        return nodes.everywhere
    return matching_any(tuple(term._replace(name=()) for term in terms), nodes)


class VolumeMatcher:
    """Finds volumes for claims, and keeps two pods from choosing the same one."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self.assumed_claims: dict[str, Key] = {}
        """By volume, for pods that are reserved and have yet to write their choice."""
        self.assumed_nodes: dict[Key, str] = {}
        """By claim, likewise."""

    def prospects(self, claims: Sequence[Object], nodes: NodeTable) -> Prospects:
        """Small claims choose first, each taking the smallest volume that will do."""
        found: list[Prospect] = []
        unmatched, cramped, elsewhere = (np.zeros(len(nodes), bool) for _ in range(3))
        for claim in sorted(claims, key=requested_size):
            selected = claim.annotations.get(SELECTED_NODE) or self.assumed_nodes.get(key_of(claim))
            if selected:
                elsewhere |= ~nodes.by_name().among([selected])
            found.append(_choose(claim, [] if selected else self._suitable(claim), found, nodes))
            undecided = (found[-1].choice == PROVISION) & ~(unmatched | cramped)
            possible, roomy = self._provisioning(claim, nodes)
            unmatched |= undecided & ~possible
            cramped |= undecided & possible & ~roomy
        return Prospects(found, unmatched | elsewhere, cramped & ~elsewhere)

    def _suitable(self, claim: Object) -> list[Object]:
        """Smallest first. A volume that is set aside for the claim is the only one."""
        free = []
        for volume in self._api.index("PersistentVolume", _by_class_and_holder)[class_name(claim), key_of(claim)]:
            if is_reserved_for(volume, claim) and mismatch(volume, claim, check_access_modes=False) is None:
                return [volume]
        for volume in self._api.index("PersistentVolume", _by_class_and_holder)[class_name(claim), None]:
            holder = self.assumed_claims.get(volume.name)
            if holder == key_of(claim):
                return [volume]
            if holder is None and _is_eligible(volume, claim):
                free.append(volume)
        return sorted(free, key=lambda volume: (capacity(volume), volume.name))

    def _provisioning(self, claim: Object, nodes: NodeTable) -> tuple[Mask, Mask]:
        """Where a volume can be made for the claim, and where there is room for it."""
        storage_class: Json = class_of(self._api, claim) or EMPTY
        provisioner = storage_class.get("provisioner")
        if not provisioner or provisioner == "kubernetes.io/no-provisioner":
            return ~nodes.everywhere, nodes.everywhere
        allowed = [_topology(term, nodes) for term in storage_class.get("allowedTopologies") or ()]
        possible = np.logical_or.reduce(allowed) if allowed else nodes.everywhere
        if not dig(self._api.find("CSIDriver", provisioner), ("spec", "storageCapacity")):
            return possible, nodes.everywhere
        roomy = ~nodes.everywhere
        for report in self._api.objects("CSIStorageCapacity").values():
            largest = whole(report.get("maximumVolumeSize") or report.get("capacity") or 0)
            if report["storageClassName"] == class_name(claim) and largest >= requested_size(claim):
                roomy |= nodes.matching(label_selector(report.get("nodeTopology")))
        return possible, roomy


def _choose(claim: Object, volumes: Sequence[Object], earlier: Sequence[Prospect], nodes: NodeTable) -> Prospect:
    choice = np.full(len(nodes), PROVISION)
    open_nodes = nodes.everywhere
    rivals = [({volume.name: index for index, volume in enumerate(one.volumes)}, one.choice) for one in earlier]
    for index, volume in enumerate(volumes):
        takers = open_nodes & reachable_from(volume, nodes)
        for indexes, theirs in rivals:
            if volume.name in indexes:
                takers &= theirs != indexes[volume.name]
        choice[takers] = index
        if not (open_nodes := open_nodes & ~takers).any():
            break
    return Prospect(claim, volumes, choice)


def _by_class_and_holder(volume: Object) -> tuple[tuple[str, Key | None]]:
    holder = volume["spec"].get("claimRef")
    return ((class_name(volume), (holder.get("namespace", ""), holder.get("name", "")) if holder else None),)


def _is_eligible(volume: Object, claim: Object) -> bool:
    """For a volume that is not set aside for the claim."""
    return (
        dig(volume, ("status", "phase")) == "Available"
        and volume_selector(claim).matches(volume.labels)
        and mismatch(volume, claim) is None
    )


def _topology(term: Mapping[str, Sequence[Json]], nodes: NodeTable) -> Mask:
    wanted = [Requirement(one["key"], "In", tuple(one["values"])) for one in term.get("matchLabelExpressions") or ()]
    return nodes.matching(Selector(tuple(wanted))) if wanted else ~nodes.everywhere
