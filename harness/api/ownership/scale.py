"""A Scale's `spec.replicas` is a field of another object, and has that field's owners."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from harness.api.ownership.field_set import FieldSet, intersection, parse, union
from harness.api.ownership.managers import Claim, ManagedFields, read_claims, release, write_claims

SCALE_VERSION = "autoscaling/v1"


def _only(path: Sequence[str]) -> FieldSet:
    tree: dict[str, Any] = {}
    for key in reversed(path):
        tree = {f"f:{key}": tree}
    return parse(tree)


_SCALE_REPLICAS = _only(("spec", "replicas"))


def to_scale_owners(parent: ManagedFields, replicas_path: Sequence[str]) -> ManagedFields:
    replicas = _only(replicas_path)
    return write_claims(
        {
            manager._replace(api_version=SCALE_VERSION): Claim(_SCALE_REPLICAS, claim.time)
            for manager, claim in read_claims(parent).items()
            if intersection(claim.fields, replicas) is not None
        }
    )


def from_scale_owners(
    scale: ManagedFields, parent: ManagedFields, replicas_path: Sequence[str], api_version: str
) -> ManagedFields:
    """The parent's entries, with the replicas owned by those who own them in the Scale.

    As on the real server, an updater of other fields gets a separate entry for them, which has no time.
    """
    replicas = _only(replicas_path)
    claims, separate = release(read_claims(parent), replicas), []
    emptied = {manager for manager, claim in claims.items() if claim.fields is None}
    for owner, claim in read_claims(scale).items():
        if intersection(claim.fields, _SCALE_REPLICAS) is None:
            continue
        owner = owner._replace(api_version=api_version)
        known = next((other for other in claims if owner.is_same(other)), None)
        if known is not None and (known.operation == "Apply" or known in emptied):
            claims[known] = Claim(union(claims[known].fields, replicas), claims[known].time)
        else:
            separate.append((owner, Claim(replicas, None)))
    return write_claims(claims, *separate)
