"""What is authorized only once a write is decoded: an update that creates, and the rules against escalation.

Nobody may grant a right that they do not hold, unless they may `escalate` the role, or `bind` it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from harness.api import errors
from harness.api.access import built_in, rbac
from harness.api.access.attributes import Attributes, quoted_list
from harness.api.access.rules import rights, rule_for
from harness.api.defaults.cluster import RBAC_GROUP
from harness.api.write import Write
from harness.model.frozen import Json
from harness.model.objects import Object

_EVERYTHING = ({"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}, {"verbs": ["*"], "nonResourceURLs": ["*"]})
_COLLECTORS_METADATA = ("ownerReferences", "finalizers", "managedFields", "resourceVersion")
_FIELD_NAMES = {
    "apiGroups": "APIGroups",
    "resources": "Resources",
    "nonResourceURLs": "NonResourceURLs",
    "resourceNames": "ResourceNames",
    "verbs": "Verbs",
}


def authorize_write(write: Write) -> None:
    kind, new, old = write.kind, write.new, write.old
    if old is None and write.call.verb != "create":
        write.access.require(Attributes(write.user, "create", kind.group, kind.plural, "", new.namespace, new.name))
    if kind.resource not in built_in.KINDS or (old is not None and _content(new) == _content(old)):
        return
    if "roleRef" in new:
        _check_binding(write)
    else:
        _check_role(write)


def _content(obj: Object) -> Json:
    """All but what the garbage collector changes."""
    return {**obj, "metadata": {key: each for key, each in obj["metadata"].items() if key not in _COLLECTORS_METADATA}}


def _check_role(write: Write) -> None:
    escalate = Attributes(write.user, "escalate", RBAC_GROUP, write.kind.plural, "", write.new.namespace)
    if write.call.verb != "create":  # A create has no name in its path.
        escalate = escalate._replace(name=write.new.name)
    if _is_exempt(write, escalate):
        return
    _check_held(write, write.new.get("rules") or ())
    aggregates = any("aggregationRule" in role for role in filter(None, (write.new, write.old)))
    if aggregates and not _holds_everything(write) and not write.access.permits(escalate):
        why = "must have cluster-admin privileges to use the aggregationRule"
        raise errors.forbidden(write.kind, write.new.name, why)


def _check_binding(write: Write) -> None:
    reference = write.new["roleRef"]
    if reference["kind"] not in ("Role", "ClusterRole"):
        raise errors.untyped(f'unsupported role reference kind: "{reference["kind"]}"')
    plural = f"{reference['kind'].lower()}s"
    bind = Attributes(write.user, "bind", RBAC_GROUP, plural, "", write.new.namespace, reference["name"])
    if _is_exempt(write, bind):
        return
    rules = rbac.rules_of(write.access.store, write.new)
    if rules is not None:
        _check_held(write, rules)
    elif not write.access.permits(bind):
        raise errors.not_found(write.kind, reference["name"])


def _is_exempt(write: Write, exemption: Attributes) -> bool:
    """Most who grant rights hold them, so an exemption is noted as needed only if the user has it."""
    return write.access.decide(exemption).allowed and write.access.permits(exemption)


def _check_held(write: Write, rules: Sequence[Json]) -> None:
    user, namespace = write.user, write.new.namespace
    lacking = [right for rule in rules for right in rights(rule, user, namespace) if not write.access.permits(right)]
    if not lacking:
        return
    why = (
        f'user "{user.name}" (groups={quoted_list(user.groups)}) is attempting to grant RBAC permissions '
        "not currently held:\n" + "\n".join(_described(lacking))
    )
    absent = [
        errors.not_found(write.kind, grant.binding["roleRef"]["name"]).message
        for grant in rbac.grants(write.access.store, user, namespace)
        if grant.rules is None
    ]
    if absent:
        why += f"; resolution errors: [{', '.join(absent)}]"
    raise errors.forbidden(write.kind, write.new.name, why)


def _holds_everything(write: Write) -> bool:
    return all(write.access.decide(right).allowed for rule in _EVERYTHING for right in rights(rule, write.user, ""))


def _described(lacking: Iterable[Attributes]) -> list[str]:
    """A line for each resource with its verbs, and for each path and verb."""
    rules: dict[Attributes, dict[str, list[str]]] = {}
    for right in lacking:
        key = right if right.path is not None else right._replace(verb="")
        if key in rules and right.path is None:
            rules[key]["verbs"].append(right.verb)
        else:
            rules[key] = rule_for(right)
    parts = ([f"{_FIELD_NAMES[key]}:{quoted_list(values)}" for key, values in rule.items()] for rule in rules.values())
    return sorted("{" + ", ".join(each) + "}" for each in parts)
