"""The PlacementPolicy resource: its fields and rules, and which of several policies wins."""

from __future__ import annotations

import re
from dataclasses import dataclass

from harness.api.extension_kind import INT32, LABEL_SELECTOR, ExtensionKind, fields
from harness.api.validation import metadata
from harness.api.validation.checks import holds, struct
from harness.model.frozen import EMPTY, Json, derived
from harness.model.objects import Object
from harness.model.percentages import scaled
from harness.model.selectors import Selector, label_selector

POLICY_NAME = "placement-policy.x-k8s.io/policy-name"
PREFERENCE = "placement-policy.x-k8s.io/node-preference-matching-labels"

_PERCENT = re.compile(r"(100|[0-9]{1,2})%")


def _is_target_size(size: int | str) -> bool:
    return size >= 0 if isinstance(size, int) else _PERCENT.fullmatch(size) is not None


def _choice(default: str, *others: str) -> Json:
    return {"type": "string", "enum": [default, *others], "default": default}


POLICIES = ExtensionKind(
    "placement-policy.scheduling.x-k8s.io/v1alpha1",
    "PlacementPolicy",
    "placementpolicies",
    spec=fields(
        "podSelector",
        "nodeSelector",
        "policy",
        weight={**INT32, "default": 0},
        enforcementMode=_choice("BestEffort", "Strict"),
        podSelector=LABEL_SELECTOR,
        nodeSelector=LABEL_SELECTOR,
        policy=fields("targetSize", action=_choice("Must", "MustNot"), targetSize={"x-kubernetes-int-or-string": True}),
    ),
    check=struct(
        podSelector=metadata.selector,
        nodeSelector=metadata.selector,
        policy=struct(targetSize=holds(_is_target_size, "must be an integer from 0, or a percentage from 0% to 100%")),
    ),
    has_status=True,
)


@dataclass(frozen=True, slots=True)
class Rule:
    """What a valid policy asks for."""

    weight: int
    is_strict: bool
    pods: Selector
    nodes: Selector
    keeps_off: bool
    size: int | str

    def target(self, total: int) -> int:
        """How many of `total` pods belong on matching nodes. It may be negative, or more than there are."""
        count = scaled(self.size, total, round_up=False)
        return total - count if self.keeps_off else count


@derived
def read_rule(policy: Object) -> Rule | str:
    """The policy's rule, or what is wrong with it."""
    spec, causes = POLICIES.read_spec(policy)
    if causes:
        return ", ".join(map(str, causes))
    return Rule(
        weight=spec["weight"],
        is_strict=spec["enforcementMode"] == "Strict",
        pods=label_selector(spec["podSelector"]),
        nodes=label_selector(spec["nodeSelector"]),
        keeps_off=spec["policy"]["action"] == "MustNot",
        size=spec["policy"]["targetSize"],
    )


def by_weight(policy: Json) -> tuple[int, bool, str]:
    """A sort key that puts the winner first: the highest weight, then `Strict`, then the first name."""
    spec = policy.get("spec") or EMPTY
    return -(spec.get("weight") or 0), spec.get("enforcementMode") != "Strict", policy["metadata"]["name"]
