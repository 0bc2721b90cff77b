"""Aggregation: a ClusterRole with an `aggregationRule` has the rules of the ClusterRoles that it selects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from harness.model.frozen import Json
from harness.model.objects import Key, Object
from harness.model.selectors import label_selector

CONTROLLER = "clusterrole-aggregation-controller"


def effective_rules(role: Object, roles: Mapping[Key, Object]) -> Sequence[Json]:
    """The rules that a role has once aggregation is done."""
    return _rules(role, roles, {})


def _rules(role: Object, roles: Mapping[Key, Object], known: dict[str, Sequence[Json]]) -> Sequence[Json]:
    """`known` has the aggregated roles that were met so far, which may select each other."""
    own: Sequence[Json] = role.get("rules") or ()
    if "aggregationRule" not in role:
        return own
    if role.name not in known:
        known[role.name] = ()
        gathered: list[Json] = []
        for selector in map(label_selector, role["aggregationRule"].get("clusterRoleSelectors", ())):
            for key in sorted(key for key, part in roles.items() if selector.matches(part.labels)):
                for rule in _rules(roles[key], roles, known):
                    if rule not in gathered:
                        gathered.append(rule)
        known[role.name] = gathered if gathered or _has_gathered_before(role) else own
    return known[role.name]


def _has_gathered_before(role: Object) -> bool:
    """The controller applies what it finds. If that is nothing, it takes away only what it wrote itself."""
    return any(entry.get("manager") == CONTROLLER for entry in role["metadata"].get("managedFields", ()))
