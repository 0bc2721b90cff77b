"""The two forms in which an executor asks for a change to a pod."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.model.frozen import Json, thaw


@dataclass(frozen=True, slots=True)
class PatchInfo:
    """One JSON Patch operation."""

    op: str
    path: str
    value: Any = None

    def to_dict(self) -> dict[str, Any]:
        return {"op": self.op, "path": self.path, "value": thaw(self.value)}


@dataclass(frozen=True, slots=True)
class PatchOption:
    """A JSON merge patch. `tolerations` is the pod's whole new list, since a merge patch replaces lists."""

    annotations: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    tolerations: Sequence[Json] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        metadata = {"annotations": self.annotations, "labels": self.labels}
        return {
            "metadata": {key: dict(entries) for key, entries in metadata.items() if entries},
            "spec": {"tolerations": thaw(list(self.tolerations))} if self.tolerations else {},
        }
