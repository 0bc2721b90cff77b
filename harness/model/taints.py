"""Taints and tolerations."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from harness.model.frozen import Json

HARD_EFFECTS = ("NoSchedule", "NoExecute")
"""The effects that keep a pod from being scheduled."""


def taints_of(node: Json) -> Sequence[Json]:
    return (node.get("spec") or {}).get("taints") or ()


def tolerations_of(pod: Json) -> Sequence[Json]:
    return pod["spec"].get("tolerations") or ()


def tolerates(toleration: Json, taint: Json) -> bool:
    """An empty key or effect in the toleration matches any."""
    return (
        toleration.get("effect") in (None, "", taint.get("effect"))
        and toleration.get("key") in (None, "", taint.get("key"))
        and (toleration.get("operator") == "Exists" or toleration.get("value", "") == taint.get("value", ""))
    )


def untolerated(
    taints: Sequence[Json], tolerations: Sequence[Json], effects: Collection[str] = HARD_EFFECTS
) -> list[Json]:
    """The taints with one of these effects that no toleration covers."""
    return [
        taint
        for taint in taints
        if taint.get("effect") in effects and not any(tolerates(toleration, taint) for toleration in tolerations)
    ]
