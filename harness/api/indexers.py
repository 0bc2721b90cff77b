"""Indexes that several components want. Using the same function means sharing one index."""

from __future__ import annotations

from collections.abc import Collection

from harness.model.objects import Object


def by_namespace(obj: Object) -> tuple[str]:
    return (obj["metadata"].get("namespace", ""),)


def by_label(obj: Object) -> Collection[tuple[str, str]]:
    """By the key and value of each label, whatever the namespace."""
    return obj.labels.items()


def by_node(pod: Object) -> tuple[str]:
    """Pods that are not bound are under the empty name."""
    return (pod["spec"].get("nodeName", ""),)


def by_owner(obj: Object) -> list[str]:
    """By the uid of each owner."""
    return [reference["uid"] for reference in obj["metadata"].get("ownerReferences") or ()]
