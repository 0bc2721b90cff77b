"""The rules of ConfigMaps, Secrets, limit ranges and quotas."""

from __future__ import annotations

import base64
import json
from collections.abc import Iterator

from harness.api.validation.causes import Cause, Causes, duplicate, forbidden, invalid, missing, too_long, under
from harness.api.validation.checks import (
    Change,
    changes,
    each,
    each_unindexed,
    entries,
    holds,
    immutable,
    repeats,
    struct,
)
from harness.api.validation.metadata import SET_OPERATORS, Rules, values_suit_operator
from harness.api.validation.names import config_key, qualified_name
from harness.api.validation.resources import (
    can_overcommit,
    container_resource_name,
    quota_resource_name,
    resource_list,
    resource_name,
)
from harness.model.frozen import EMPTY, Json
from harness.model.quantity import parse_quantity

_MOST_BYTES = 1024 * 1024
_keys = entries(keys=config_key)


def _decoded_size(data: Json) -> int:
    return sum(len(text.rstrip("=")) * 3 // 4 for text in data.values())


def _sealed(*keys: str) -> Change:
    def check_change(new: Json, old: Json) -> Causes:
        changed = [key for key in ("immutable", *keys) if old.get("immutable") and new.get(key) != old.get(key)]
        return [forbidden(key, "field is immutable when `immutable` is set") for key in changed]

    return check_change


def _config_map(config: Json) -> Iterator[Cause]:
    texts, binary = config.get("data", EMPTY), config.get("binaryData", EMPTY)
    yield from (
        invalid(f"data[{key}]", key, "duplicate of key present in binaryData") for key in texts if key in binary
    )
    if sum(len(text.encode(errors="replace")) for text in texts.values()) + _decoded_size(binary) > _MOST_BYTES:
        yield too_long("[]", _MOST_BYTES)


CONFIG_MAP = Rules(struct(_config_map, data=_keys, binaryData=_keys), _sealed("data", "binaryData"))

_NEEDED_KEYS = {
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
}


def _is_json_object(encoded: str) -> bool:
    try:
        return isinstance(json.loads(base64.b64decode(encoded)), dict | None)
    except (ValueError, RecursionError):
        return False


def _secret(secret: Json) -> Iterator[Cause]:
    data, kind = secret.get("data", EMPTY), secret["type"]
    if _decoded_size(data) > _MOST_BYTES:
        yield too_long("data", _MOST_BYTES)
    for key in _NEEDED_KEYS.get(kind, ()):
        if key not in data or (key == "ssh-privatekey" and not data[key]):
            yield missing(f"data[{key}]")
        elif key.startswith(".docker") and not _is_json_object(data[key]):
            yield invalid(f"data[{key}]", "<secret contents redacted>", "must be a JSON object")
    if kind == "kubernetes.io/basic-auth" and "username" not in data and "password" not in data:
        yield from (missing("data[username]"), missing("data[password]"))
    account = "kubernetes.io/service-account.name"
    if kind == "kubernetes.io/service-account-token" and not secret["metadata"].get("annotations", EMPTY).get(account):
        yield missing(f"metadata.annotations[{account}]")


SECRET = Rules(struct(_secret, data=_keys), changes(immutable("type"), _sealed("data")))

_ORDER = (
    ("min", "max", "min", "min value {} is greater than max value {}"),
    ("min", "defaultRequest", "defaultRequest", "min value {} is greater than default request value {}"),
    ("defaultRequest", "max", "defaultRequest", "default request value {} is greater than max value {}"),
    ("defaultRequest", "default", "defaultRequest", "default request value {} is greater than default limit value {}"),
    ("min", "default", "default", "min value {} is greater than default value {}"),
    ("default", "max", "default", "default value {} is greater than max value {}"),
)


def _limit_type(name: str) -> Causes:
    if not qualified_name(name) and "/" not in name and name not in ("Pod", "Container", "PersistentVolumeClaim"):
        return [invalid("", name, "must be a standard limit type or fully qualified")]
    return qualified_name(name)


def _limit(item: Json) -> Iterator[Cause]:
    lists = {key: amounts for key, amounts in item.items() if key != "type"}
    if item["type"] == "Pod":
        for key in ("default", "defaultRequest"):
            if lists.pop(key, None):
                yield forbidden(key, "may not be specified when `type` is 'Pod'")
    if item["type"] == "PersistentVolumeClaim" and not any("storage" in lists.get(key, ()) for key in ("min", "max")):
        yield missing("limits", "either minimum or maximum storage value is required, but neither was provided")
    names = entries(keys=container_resource_name if item["type"] in ("Pod", "Container") else resource_name)
    for key, amounts in lists.items():
        yield from under(key, names(amounts))
    for name in dict.fromkeys(name for amounts in lists.values() for name in amounts):
        yield from _bounds_agree(name, {key: amounts[name] for key, amounts in lists.items() if name in amounts})


def _bounds_agree(name: str, bounds: Json) -> Iterator[Cause]:
    exact = {key: parse_quantity(quantity) for key, quantity in bounds.items()}
    for lower, upper, blamed, detail in _ORDER:
        if lower in exact and upper in exact and exact[lower] > exact[upper]:
            yield invalid(f"{blamed}[{name}]", bounds[blamed], detail.format(bounds[lower], bounds[upper]))
    if ratio := bounds.get("maxLimitRequestRatio"):
        field = f"maxLimitRequestRatio[{name}]"
        if parse_quantity(ratio) < 1:
            yield invalid(field, ratio, f"ratio {ratio} is less than 1")
        if exact.get("min") and "max" in exact and parse_quantity(ratio) > (widest := exact["max"] / exact["min"]):
            yield invalid(field, ratio, f"ratio {ratio} is greater than max/min = {float(widest):f}")
    if (
        not can_overcommit(name)
        and "default" in exact
        and exact.get("defaultRequest", exact["default"]) != exact["default"]
    ):
        detail = (
            f"default value {bounds['default']} must equal to defaultRequest value {bounds['defaultRequest']} in {name}"
        )
        yield invalid(f"defaultRequest[{name}]", bounds["defaultRequest"], detail)


def _distinct_types(items: list[Json]) -> Causes:
    return [duplicate(f"[{index}].type", name) for index, name in repeats([item["type"] for item in items])]


LIMIT_RANGE = Rules(struct(spec=struct(limits=each(struct(_limit, type=_limit_type), _distinct_types))))

_FLAG_SCOPES = ("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity")
_scope = holds((*_FLAG_SCOPES, "PriorityClass", "VolumeAttributesClass").__contains__, "unsupported scope")


_COMPUTE = ("pods", "cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")
_COUNTED_IN_SCOPE = {"BestEffort": ("pods",), "VolumeAttributesClass": ("persistentvolumeclaims", "requests.storage")}


def _no_opposites(scopes: list[str]) -> Causes:
    return [
        invalid("", scopes, "conflicting scopes")
        for scope in ("BestEffort", "Terminating")
        if scope in scopes and f"Not{scope}" in scopes
    ]


def _flag_only_exists(requirement: Json) -> Iterator[Cause]:
    if requirement["scopeName"] in _FLAG_SCOPES and requirement["operator"] != "Exists":
        *others, last = (f"ResourceQuotaScope{scope}" for scope in _FLAG_SCOPES)
        detail = f"must be 'Exists' when scope is any of {', '.join(others)} or {last}"
        yield invalid("operator", requirement["operator"], detail)


def _scopes_suit_resources(spec: Json) -> Iterator[Cause]:
    standard = [name for name in spec.get("hard", ()) if "/" not in name and not list(quota_resource_name(name))]
    selected = [each["scopeName"] for each in spec.get("scopeSelector", EMPTY).get("matchExpressions", ())]
    for field, scopes in (("scopes", spec.get("scopes", ())), ("scopeSelector.matchExpressions", selected)):
        for scope in scopes:
            counted = _COUNTED_IN_SCOPE.get(scope, _COMPUTE)
            if not _scope(scope) and any(name not in counted for name in standard):
                yield invalid(field, scopes, "unsupported scope applied to resource")


_amounts = resource_list(quota_resource_name)
_scope_requirement = struct(
    _flag_only_exists,
    values_suit_operator,
    scopeName=_scope,
    operator=holds(SET_OPERATORS.__contains__, "not a valid selector operator"),
)
RESOURCE_QUOTA = Rules(
    struct(
        spec=struct(
            _scopes_suit_resources,
            hard=_amounts,
            scopes=lambda scopes: [*each_unindexed(_scope)(scopes), *_no_opposites(scopes)],
            scopeSelector=struct(matchExpressions=each_unindexed(_scope_requirement)),
        )
    ),
    lambda new, old: (
        [invalid("spec.scopes", new["spec"].get("scopes"), "field is immutable")]
        * ({*new["spec"].get("scopes", ())} != {*old["spec"].get("scopes", ())})
    ),
    status=struct(status=struct(hard=_amounts, used=_amounts)),
)
