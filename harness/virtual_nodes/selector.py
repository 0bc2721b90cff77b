"""`Selector`: which pods a policy is for, and what it does to them; and the Kubernetes resource that holds one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Self

from harness.api.extension_kind import INT32, LABEL_SELECTOR, TEXT_MAP, ExtensionKind, fields
from harness.api.validation import metadata
from harness.api.validation.causes import Cause, forbidden
from harness.api.validation.checks import refused, struct
from harness.model.frozen import EMPTY, Json
from harness.model.selectors import label_selector


class ExecutorName(StrEnum):
    """The policies that a selector can name."""

    FAIR = "Fair"
    NORMAL_NODE_ONLY = "NormalNodeOnly"
    NORMAL_NODE_PREFER = "NormalNodePrefer"
    VIRTUAL_NODE_ONLY = "VirtualNodeOnly"


_POLICIES = {name[0].lower() + name[1:]: name for name in ExecutorName}


@dataclass(frozen=True, slots=True)
class Selector:
    """Which pods may go to a virtual node, under which policy, and what they get there."""

    name: str
    policy: ExecutorName = ExecutorName.VIRTUAL_NODE_ONLY
    _: KW_ONLY
    annotations: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    """With `annotations`, its effect: what is merged into the pod."""
    namespace_labels: Json = field(default_factory=dict)
    object_labels: Json = field(default_factory=dict)
    """Label selectors for the pod's Namespace and for the pod."""
    priority: int = 0
    namespace: str = ""
    """Where it is stored, which only breaks ties: it applies to every namespace."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "policy", ExecutorName(_POLICIES.get(self.policy, self.policy)))

    @classmethod
    def from_manifest(cls, manifest: Json) -> Self:
        """From a `Selector` object. Raises `ValueError`, naming the field, if it is invalid."""
        spec, causes = SELECTORS.read_spec(manifest)
        if causes:
            raise ValueError(", ".join(map(str, causes)))
        effect = spec.get("effect", EMPTY)
        identity = manifest.get("metadata") or EMPTY
        return cls(
            identity.get("name", ""),
            next((_POLICIES[key] for key in spec.get("policy", ())), ExecutorName.VIRTUAL_NODE_ONLY),
            annotations=effect.get("annotations", EMPTY),
            labels=effect.get("labels", EMPTY),
            namespace_labels=spec.get("namespaceLabels", EMPTY),
            object_labels=spec.get("objectLabels", EMPTY),
            priority=spec.get("priority", 0),
            namespace=identity.get("namespace", ""),
        )

    def matches(self, namespace_labels: Mapping[str, str], pod_labels: Mapping[str, str]) -> bool:
        selects_namespace = label_selector(self.namespace_labels).matches(namespace_labels)
        return selects_namespace and label_selector(self.object_labels).matches(pod_labels)


def _one_policy(policy: Json) -> Iterator[Cause]:
    if len(named := [key for key in _POLICIES if key in policy]) > 1:
        yield forbidden("", f"may name only one policy, but names {' and '.join(named)}")


_no_effect = refused("eci-profile accepts this field but does not implement it")
_NUMBER = {"type": "integer"}

SELECTORS = ExtensionKind(
    "eci.aliyun.com/v1",
    "Selector",
    "selectors",
    spec=fields(
        namespaceLabels=LABEL_SELECTOR,
        objectLabels=LABEL_SELECTOR,
        effect=fields(annotations=TEXT_MAP, labels=TEXT_MAP),
        # The fields without an effect are listed so that they are refused, rather than pruned.
        policy=fields(
            fair=fields(),
            normalNodeOnly=fields(),
            normalNodePrefer=fields(cpuRatio=_NUMBER, memoryRatio=_NUMBER),
            virtualNodeOnly=fields(),
            namespaceResourceLimit={"type": "object", "x-kubernetes-preserve-unknown-fields": True},
        ),
        priority=INT32,
    ),
    check=struct(
        namespaceLabels=metadata.selector,
        objectLabels=metadata.selector,
        effect=metadata.template_metadata,
        policy=struct(
            _one_policy,
            namespaceResourceLimit=_no_effect,
            normalNodePrefer=struct(cpuRatio=_no_effect, memoryRatio=_no_effect),
        ),
    ),
)
