"""The documents that describe the server: its version, its groups and their resources."""

from __future__ import annotations

import re
from functools import cache
from typing import Any

from harness.api.kinds import Kind, Kinds
from harness.api.rest import METRICS_KINDS
from harness.model.frozen import Json
from harness.model.version import KUBERNETES_VERSION
from harness.transport.rest import unstored
from harness.transport.rest.encoding import encode
from harness.transport.rest.routes import Route

VERSION = {
    "major": "1",
    "minor": "34",
    "emulationMajor": "1",
    "emulationMinor": "34",
    "minCompatibilityMajor": "1",
    "minCompatibilityMinor": "33",
    "gitVersion": KUBERNETES_VERSION,
    "gitCommit": "kube-harness",
    "gitTreeState": "clean",
    "buildDate": "1970-01-01T00:00:00Z",
    "goVersion": "none",
    "compiler": "none",
    "platform": "linux/amd64",
}

_VERBS = ("create", "delete", "deletecollection", "get", "list", "patch", "update", "watch")
_PART_VERBS = ("get", "patch", "update")
_SUBRESOURCES: dict[str, dict[str, Any]] = {
    "scale": {"group": "autoscaling", "version": "v1", "kind": "Scale"},
    "eviction": {"group": "policy", "version": "v1", "kind": "Eviction", "verbs": ("create",)},
    "binding": {"kind": "Binding", "verbs": ("create",)},
    "token": {"group": "authentication.k8s.io", "version": "v1", "kind": "TokenRequest", "verbs": ("create",)},
    "finalize": {"verbs": ("update",)},
    "log": {"verbs": ("get",)},
    "exec": {"kind": "PodExecOptions", "verbs": ("create", "get")},
}
_VERSION_NAME = re.compile(r"v(\d+)(?:(alpha|beta)(\d+))?")


def find_kind(kinds: Kinds, route: Route) -> Kind | None:
    stored = kinds.find(f"{route.plural}.{route.version}.{route.group}")
    candidates = filter(None, (stored, *unstored.KINDS, *METRICS_KINDS))
    return next(
        (kind for kind in candidates if (kind.api_version, kind.plural) == (route.api_version, route.plural)), None
    )


def subresources_of(kind: Kind) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*kind.subresources, "log", "exec"))) if kind.resource == "pods" else kind.subresources


def verbs_of(kind: Kind, subresource: str = "") -> tuple[str, ...]:
    if kind in unstored.KINDS:
        return ("create",)
    if kind in METRICS_KINDS:
        return ("get", "list")
    if subresource:
        return tuple(_SUBRESOURCES.get(subresource, {}).get("verbs", _PART_VERBS))
    return tuple(verb for verb in _VERBS if verb != "deletecollection") if kind.resource == "namespaces" else _VERBS


def kind_served_by(kind: Kind, subresource: str) -> tuple[str, str, str]:
    """The group, version and kind of the object that a subresource takes and gives."""
    own = _SUBRESOURCES.get(subresource, {})
    return own.get("group", kind.group), own.get("version", kind.version), own.get("kind", kind.kind)


def root_of(kind: Kind) -> str:
    return f"/apis/{kind.api_version}" if kind.group else f"/api/{kind.version}"


def core_versions(address: str) -> Json:
    addresses = [{"clientCIDR": "0.0.0.0/0", "serverAddress": address}]
    return {"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": addresses}


def group_list(kinds: Kinds) -> Json:
    return {"kind": "APIGroupList", "apiVersion": "v1", "groups": list(_groups(kinds).values())}


def group(kinds: Kinds, name: str) -> Json | None:
    found = _groups(kinds).get(name)
    return found and {"kind": "APIGroup", "apiVersion": "v1", **found}


def resource_list(kinds: Kinds, api_version: str) -> bytes | None:
    """It comes encoded, since each start of an operator asks for all of them, and the built-in ones never change."""
    own = tuple(kind for kind in (*kinds, *unstored.KINDS, *METRICS_KINDS) if kind.api_version == api_version)
    if not own:
        return None
    return _resource_list(own) if any(kind.is_custom for kind in own) else _built_in_resource_list(own)


def _resource_list(kinds: tuple[Kind, ...]) -> bytes:
    api_version = kinds[0].api_version
    resources = sorted((entry for kind in kinds for entry in _resources(kind)), key=lambda entry: entry["name"])
    typed = {} if api_version == "v1" else {"apiVersion": "v1"}
    return encode({"kind": "APIResourceList", **typed, "groupVersion": api_version, "resources": resources})


_built_in_resource_list = cache(_resource_list)


def paths(kinds: Kinds) -> Json:
    served = {f"/apis/{name}" for kind in served_kinds(kinds) if kind.group for name in (kind.group, kind.api_version)}
    others = ["/healthz", "/livez", "/openapi/v2", "/openapi/v3", "/readyz", "/version"]
    return {"paths": ["/api", "/api/v1", "/apis", *sorted(served), *others]}


def served_kinds(kinds: Kinds) -> list[Kind]:
    return sorted((*kinds, *unstored.KINDS, *METRICS_KINDS), key=lambda kind: kind.is_custom)


def _groups(kinds: Kinds) -> dict[str, Json]:
    versions: dict[str, set[str]] = {}
    for kind in served_kinds(kinds):
        if kind.group:
            versions.setdefault(kind.group, set()).add(kind.version)
    groups: dict[str, Json] = {}
    for name, names in versions.items():
        entries = [{"groupVersion": f"{name}/{each}", "version": each} for each in sorted(names, key=_precedence)]
        groups[name] = {"name": name, "versions": entries, "preferredVersion": entries[0]}
    return groups


def _precedence(version: str) -> tuple[int, int, int, str]:
    """Stable before beta before alpha, the highest first, and then any other name in the order of the alphabet."""
    parts = _VERSION_NAME.fullmatch(version)
    if parts is None:
        return 3, 0, 0, version
    return (None, "beta", "alpha").index(parts[2]), -int(parts[1]), -int(parts[3] or 0), version


def _resources(kind: Kind) -> list[dict[str, Any]]:
    common = {"singularName": "", "namespaced": kind.namespaced, "kind": kind.kind}
    names = {
        "singularName": "" if kind in METRICS_KINDS else kind.singular,
        "shortNames": kind.short_names,
        "categories": kind.categories,
    }
    main = {"name": kind.plural, **common, "verbs": verbs_of(kind), **{k: v for k, v in names.items() if v}}
    return [main] + [
        {"name": f"{kind.plural}/{name}", **common, **_SUBRESOURCES.get(name, {}), "verbs": verbs_of(kind, name)}
        for name in subresources_of(kind)
    ]
