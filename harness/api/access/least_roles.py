"""The smallest roles that grant a set of needs, as manifests that a person would write."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import groupby
from typing import Any, NamedTuple

from harness.api.defaults.cluster import RBAC_GROUP
from harness.api.users import account_of


class Need(NamedTuple):
    """One right that a user must have."""

    namespace: str
    """Empty for the whole cluster."""
    group: str
    resource: str
    """With its subresource; or a path, which begins with a slash."""
    name: str
    """Empty for any."""
    verb: str


def least_roles(user: str, needs: Collection[Need]) -> list[dict[str, Any]]:
    """A ClusterRole for what is needed everywhere and a Role for each namespace, each followed by its binding."""
    everywhere = {need for need in needs if not need.namespace}
    kept = {need for need in needs if not need.namespace or need._replace(namespace="") not in everywhere}
    account = account_of(user)
    if account is None:
        name = user.replace("/", "-").replace("%", "-")
        subject = {"apiGroup": RBAC_GROUP, "kind": "User", "name": user}
    else:
        name = ":".join(account)
        subject = {"kind": "ServiceAccount", "name": account[1], "namespace": account[0]}
    name += ":least"  # So that applying it replaces no role that exists, such as `admin`.

    manifests: list[dict[str, Any]] = []
    for namespace, local in groupby(sorted(kept), lambda need: need.namespace):
        kind = "Role" if namespace else "ClusterRole"
        reference = {"apiGroup": RBAC_GROUP, "kind": kind, "name": name}
        manifests.append(_head(kind, name, namespace) | {"rules": _rules(local)})
        manifests.append(_head(f"{kind}Binding", name, namespace) | {"roleRef": reference, "subjects": [dict(subject)]})
    return manifests


def _head(kind: str, name: str, namespace: str) -> dict[str, Any]:
    metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
    return {"apiVersion": f"{RBAC_GROUP}/v1", "kind": kind, "metadata": metadata}


def _rules(needs: Iterable[Need]) -> list[dict[str, list[str]]]:
    """Resources of one group that need the same verbs share a rule. `needs` are sorted."""
    rules: dict[tuple[object, ...], dict[str, list[str]]] = {}
    for (group, resource, name), alike in groupby(needs, lambda need: (need.group, need.resource, need.name)):
        verbs = [need.verb for need in alike]
        if resource.startswith("/"):
            rule = rules.setdefault((None, *verbs), {"nonResourceURLs": [], "verbs": verbs})
            rule["nonResourceURLs"].append(resource)
            continue
        names = {"resourceNames": [name]} if name else {}
        rule = rules.setdefault((group, name, *verbs), {"apiGroups": [group], "resources": [], **names, "verbs": verbs})
        rule["resources"].append(resource)
    return list(rules.values())
