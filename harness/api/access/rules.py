"""The rules of a role: what one allows, and the single rights that it is made of."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from harness.api.access.attributes import Attributes
from harness.api.users import User
from harness.model.frozen import Json


def allows(rule: Json, asked: Attributes) -> bool:
    """A wildcard in `asked` is allowed only by a wildcard, so this also tells whether one rule covers another."""
    if not _names(rule, "verbs", asked.verb):
        return False
    if asked.path is not None:
        return any(_matches_path(pattern, asked.path) for pattern in rule.get("nonResourceURLs", ()))
    if not _names(rule, "apiGroups", asked.group):
        return False
    if rule.get("resourceNames") and asked.name not in rule["resourceNames"]:
        return False
    if asked.subresource and f"*/{asked.subresource}" in rule.get("resources", ()):
        return True
    return _names(rule, "resources", asked.full_resource)


def rights(rule: Json, user: User, namespace: str) -> Iterator[Attributes]:
    """Each combination of the rule's lists, as something that `user` might ask. Wildcards stay as they are."""
    verbs = rule.get("verbs", ())
    names = rule.get("resourceNames") or ("",)
    for group, full_resource, verb, name in product(rule.get("apiGroups", ()), rule.get("resources", ()), verbs, names):
        resource, _, subresource = full_resource.partition("/")
        yield Attributes(user, verb, group, resource, subresource, namespace, name)
    for path, verb in product(rule.get("nonResourceURLs", ()), verbs):
        yield Attributes(user, verb, namespace=namespace, path=path)


def rule_for(asked: Attributes) -> dict[str, list[str]]:
    """The narrowest rule that allows a request."""
    if asked.path is not None:
        return {"nonResourceURLs": [asked.path], "verbs": [asked.verb]}
    names = {"resourceNames": [asked.name]} if asked.name else {}
    return {"apiGroups": [asked.group], "resources": [asked.full_resource], **names, "verbs": [asked.verb]}


def _names(rule: Json, key: str, value: str) -> bool:
    listed = rule.get(key, ())
    return value in listed or "*" in listed


def _matches_path(pattern: str, path: str) -> bool:
    return pattern == path or (pattern.endswith("*") and path.startswith(pattern.rstrip("*")))
