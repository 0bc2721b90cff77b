"""What would become, on each node, of the claims that wait for their first consumer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness.api import Api
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Key, Object, is_terminating, key_of
from harness.model.quantity import whole
from harness.model.selectors import Requirement, Selector, label_selector
from harness.scheduler.framework import Column, Mask, NodeTable
from harness.scheduler.plugins.node_terms import matching_any, node_terms
from harness.scheduler.plugins.volumes.claims import SELECTED_NODE, class_name, class_of

PROVISION = -1


@dataclass(frozen=True, slots=True)
class Prospect:
    """The volume that one claim would get on each node."""

    claim: Object
    volumes: Sequence[Object]
    choice: Column
    """For each node, an index into `volumes`, or `PROVISION`."""


@dataclass(frozen=True, slots=True)
class Prospects:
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
        for claim in sorted(claims, key=_size_wanted):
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
            if volume["spec"]["claimRef"].get("uid", claim.uid) == claim.uid and _is_compatible(volume, claim):
                return [volume]
        for volume in self._api.index("PersistentVolume", _by_class_and_holder)[class_name(claim), None]:
            holder = self.assumed_claims.get(volume.name)
            if holder == key_of(claim):
                return [volume]
            if holder is None and _is_compatible(volume, claim) and _is_eligible(volume, claim):
                free.append(volume)
        return sorted(free, key=lambda volume: (_capacity(volume), volume.name))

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
            if report["storageClassName"] == class_name(claim) and largest >= _size_wanted(claim):
                roomy |= nodes.matching(label_selector(report.get("nodeTopology")))
        return possible, roomy


def _choose(claim: Object, volumes: Sequence[Object], earlier: Sequence[Prospect], nodes: NodeTable) -> Prospect:
    choice, open_nodes = np.full(len(nodes), PROVISION), nodes.everywhere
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


def _is_compatible(volume: Object, claim: Object) -> bool:
    """What holds even for a volume that is set aside for the claim."""
    offered, wanted = volume["spec"], claim["spec"]
    return (
        _capacity(volume) >= _size_wanted(claim)
        and offered.get("volumeMode", "Filesystem") == wanted.get("volumeMode", "Filesystem")
        and offered.get("volumeAttributesClassName", "") == wanted.get("volumeAttributesClassName", "")
        and not is_terminating(volume)
    )


def _is_eligible(volume: Object, claim: Object) -> bool:
    wanted = claim["spec"]
    return (
        dig(volume, ("status", "phase")) == "Available"
        and label_selector(wanted.get("selector", EMPTY)).matches(volume.labels)
        and set(wanted.get("accessModes", ())) <= set(volume["spec"].get("accessModes", ()))
    )


def _capacity(volume: Object) -> int:
    return whole(dig(volume, ("spec", "capacity", "storage")) or 0)


def _size_wanted(claim: Object) -> int:
    return whole(dig(claim, ("spec", "resources", "requests", "storage")) or 0)


def _topology(term: Mapping[str, Sequence[Json]], nodes: NodeTable) -> Mask:
    wanted = [Requirement(one["key"], "In", tuple(one["values"])) for one in term.get("matchLabelExpressions") or ()]
    return nodes.matching(Selector(tuple(wanted))) if wanted else ~nodes.everywhere
