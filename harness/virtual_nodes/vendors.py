"""The providers of virtual nodes: how their nodes are marked, and how their policies differ."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from harness.core.errors import suggestion
from harness.model.frozen import FrozenDict, Json
from harness.model.labels import is_label_key, is_label_value
from harness.model.selectors import equality_selector

_EFFECTS = ("NoSchedule", "NoExecute", "PreferNoSchedule")


@dataclass(frozen=True, slots=True)
class VKTaint:
    """A taint that virtual nodes carry."""

    key: str
    value: str
    effect: str

    def __post_init__(self) -> None:
        if not isinstance(self.key, str) or not is_label_key(self.key):
            raise ValueError(f"{self.key!r} is not a valid key for a taint")
        if not isinstance(self.value, str) or not is_label_value(self.value):
            raise ValueError(f"the taint {self.key}: {self.value!r} is not a valid value")
        if self.effect not in _EFFECTS:
            raise ValueError(f"the taint {self.key}: the effect is one of {', '.join(_EFFECTS)}, got {self.effect!r}")

    def to_dict(self) -> dict[str, str]:
        return {"key": self.key, "value": self.value, "effect": self.effect}

    def toleration(self) -> dict[str, str]:
        return {"key": self.key, "operator": "Equal", "value": self.value, "effect": self.effect}

    def is_named_by(self, toleration: Json) -> bool:
        """Whether this is its very toleration. A wildcard tolerates the taint, but does not name it."""
        found = toleration.get("key"), toleration.get("operator"), toleration.get("value", ""), toleration.get("effect")
        return found == (self.key, "Equal", self.value, self.effect)


@dataclass(frozen=True, slots=True)
class Vendor:
    """A serverless provider: how its virtual nodes are labelled and tainted."""

    name: str
    taints: tuple[VKTaint, ...]
    node_labels: Mapping[str, str] = field(hash=False)
    """What marks its nodes, and the node selector that sends pods there."""
    webhook: str
    """Its name in a denial."""
    is_virtual_only: bool = False
    """Whether it ignores a selector's policy."""
    selector_annotation: str | None = None
    """Under which it notes the winning selector's name."""
    max_containers: int | None = None

    def with_extra_taints(self, taints: str | Iterable[VKTaint | Json]) -> Self:
        """The vendor with more taints: a list of `VKTaint` or of dicts, or the JSON text of one."""
        try:
            entries = json.loads(taints) if isinstance(taints, str) else taints
        except (ValueError, RecursionError) as error:
            raise ValueError(f"the extra taints are not JSON: {error}") from None
        if not isinstance(entries, Iterable) or isinstance(entries, (str, Mapping)):
            raise ValueError(f"the extra taints must be a list, got {entries!r}")
        return replace(self, taints=tuple(dict.fromkeys([*self.taints, *map(_as_taint, entries)])))

    def owns(self, node: Json) -> bool:
        """Whether this is one of its virtual nodes."""
        return equality_selector(self.node_labels).matches(node["metadata"].get("labels") or {})


ALIYUN = Vendor(
    "aliyun",
    (VKTaint("k8s.aliyun.com/vnode", "true", "NoSchedule"),),
    FrozenDict({"k8s.aliyun.com/vnode": "true"}),
    "eci-profile.eci.aliyun.com",
)
CDS = Vendor(
    "cds",
    (VKTaint("virtual-kubelet.io/provider", "cds-provider", "NoSchedule"),),
    FrozenDict(type="virtual-kubelet"),
    "eci-profile.cds.com",
    is_virtual_only=True,
    selector_annotation="effect-match-selector",
    max_containers=20,
)
_BY_NAME = {vendor.name: vendor for vendor in (ALIYUN, CDS)}


def as_vendor(vendor: Vendor | str) -> Vendor:
    if isinstance(vendor, Vendor):
        return vendor
    if vendor not in _BY_NAME:
        hint = suggestion(str(vendor), _BY_NAME) or '; the vendors are "aliyun" and "cds"'
        raise ValueError(f'no vendor "{vendor}"{hint}')
    return _BY_NAME[vendor]


def _as_taint(entry: object) -> VKTaint:
    if isinstance(entry, VKTaint):
        return entry
    if not isinstance(entry, Mapping):
        raise ValueError(f'an extra taint has a "key", a "value" and an "effect", got {entry!r}')
    return VKTaint(entry.get("key", ""), entry.get("value", ""), entry.get("effect", ""))
