"""The rules of roles and their bindings."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.defaults.cluster import RBAC_GROUP
from harness.api.validation.causes import Cause, invalid, missing, under, unsupported
from harness.api.validation.checks import each, immutable, one_of, required, struct
from harness.api.validation.metadata import Rules, selector
from harness.api.validation.names import dns_subdomain, path_segment
from harness.model.frozen import Json


def _rule(rule: Json, is_namespaced: bool) -> Iterator[Cause]:
    if "verbs" not in rule:
        yield missing("verbs", "verbs must contain at least one value")
    if urls := rule.get("nonResourceURLs"):
        if is_namespaced:
            yield invalid("nonResourceURLs", urls, "namespaced rules cannot apply to non-resource URLs")
        if rule.keys() & {"apiGroups", "resources", "resourceNames"}:
            yield invalid("nonResourceURLs", urls, "rules cannot apply to both regular resources and non-resource URLs")
        return
    for key, noun in (("apiGroups", "api group"), ("resources", "resource")):
        if key not in rule:
            yield missing(key, f"resource rules must supply at least one {noun}")


def _subject(subject: Json, is_namespaced: bool) -> Iterator[Cause]:
    kind, name, group = subject["kind"], subject["name"], subject.get("apiGroup", "")
    if not name:
        yield missing("name")
    if kind not in ("ServiceAccount", "User", "Group"):
        yield unsupported("kind", kind, ("ServiceAccount", "User", "Group"))
        return
    yield from under("apiGroup", one_of("" if kind == "ServiceAccount" else RBAC_GROUP)(group))
    if kind == "ServiceAccount":
        yield from under("name", dns_subdomain(name) if name else ())
        if not is_namespaced and "namespace" not in subject:
            yield missing("namespace")


def _binding(*role_kinds: str) -> Rules:
    role = struct(apiGroup=one_of(RBAC_GROUP), kind=one_of(*role_kinds), name=required(path_segment))
    check = struct(roleRef=role, subjects=each(lambda subject: _subject(subject, "Role" in role_kinds)))
    return Rules(check, immutable("roleRef", detail="cannot change roleRef"), name=path_segment)


ROLE = Rules(struct(rules=each(lambda rule: _rule(rule, True))), name=path_segment)
_aggregation = struct(
    clusterRoleSelectors=required(
        each(selector), detail="at least one clusterRoleSelector required if aggregationRule is non-nil"
    )
)
CLUSTER_ROLE = Rules(
    struct(rules=each(lambda rule: _rule(rule, False)), aggregationRule=_aggregation), name=path_segment
)
ROLE_BINDING = _binding("Role", "ClusterRole")
CLUSTER_ROLE_BINDING = _binding("ClusterRole")
