"""Aggregation: a ClusterRole with an `aggregationRule` has the rules of the ClusterRoles that it selects."""

from collections.abc import Mapping, Sequence

from harness.model.frozen import Json
from harness.model.objects import Key, Object
from harness.model.selectors import label_selector

CONTROLLER = "clusterrole-aggregation-controller"


def effective_rules(role: Object, roles: Mapping[Key, Object], outer: tuple[str, ...] = ()) -> Sequence[Json]:
    """The rules that a role has once aggregation is done. `outer` are the roles that are gathering this one."""
    own: Sequence[Json] = role.get("rules") or ()
    if "aggregationRule" not in role:
        return own
    gathering = (*outer, role.name)
    gathered: list[Json] = []
    for selector in map(label_selector, role["aggregationRule"].get("clusterRoleSelectors", ())):
        for key in sorted(key for key, part in roles.items() if selector.matches(part.labels)):
            if roles[key].name not in gathering:
                for rule in effective_rules(roles[key], roles, gathering):
                    if rule not in gathered:
                        gathered.append(rule)
    return gathered if gathered or _has_gathered_before(role) else own


def _has_gathered_before(role: Object) -> bool:
    """The controller applies what it finds. If that is nothing, it takes away only what it wrote itself."""
    return any(entry.get("manager") == CONTROLLER for entry in role["metadata"].get("managedFields", ()))
