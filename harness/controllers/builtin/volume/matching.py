"""Choosing the best volume for a claim."""

from __future__ import annotations

from collections.abc import Collection, Hashable

from harness.api import Api
from harness.controllers.framework.fields import status_of
from harness.model.frozen import dig
from harness.model.objects import Object, key_of
from harness.model.storage import capacity, claim_ref, class_name, is_reserved_for, mismatch, volume_selector

ACTOR = "persistentvolume-controller"


def request(claim: Object) -> str:
    """The size that the claim asks for, as it is spelt there."""
    return dig(claim, ("spec", "resources", "requests", "storage")) or "0"


def best_volume(api: Api, claim: Object, *, reserved_only: bool) -> Object | None:
    """The one that is reserved for the claim, or else the free one with the fewest access modes and the least room."""
    index = api.index("PersistentVolume", by_claim_or_class)
    for volume in index[key_of(claim)]:
        if is_reserved_for(volume, claim) and not mismatch(volume, claim):
            return volume
    if reserved_only:
        return None
    selector = volume_selector(claim)
    free = [
        volume
        for volume in index[class_name(claim)]
        if status_of(volume).get("phase") in (None, "Pending", "Available")
        and selector.matches(volume.labels)
        and not mismatch(volume, claim)
    ]
    return min(free, key=lambda each: (len(each["spec"]["accessModes"]), capacity(each), each.name), default=None)


def by_claim_or_class(volume: Object) -> Collection[Hashable]:
    reference = claim_ref(volume)
    return [(reference.get("namespace"), reference.get("name")) if reference else class_name(volume)]
