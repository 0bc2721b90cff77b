"""Checks of what steers scheduling: affinity, tolerations, taints and topology spread."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.validation.causes import Cause, Causes, duplicate, forbidden, invalid, missing, under, unsupported
from harness.api.validation.checks import (
    Check,
    between,
    each,
    each_unindexed,
    holds,
    one_of,
    positive,
    remembered,
    repeats,
    reported_as,
    required,
    struct,
)
from harness.api.validation.metadata import SET_OPERATORS, selector, values_suit_operator
from harness.api.validation.names import dns_label, dns_subdomain, label_value, qualified_name
from harness.model.frozen import EMPTY, Json
from harness.model.node_affinity import PREFERRED, REQUIRED

_effect = one_of("NoSchedule", "PreferNoSchedule", "NoExecute")
_weight = between(1, 100, "must be in the range 1-100")


def _one_number(requirement: Json) -> Iterator[Cause]:
    if requirement["operator"] in ("Gt", "Lt") and len(requirement.get("values", ())) != 1:
        yield missing("values", "must be specified single value when `operator` is 'Lt' or 'Gt'")


def _field_requirement(requirement: Json) -> Iterator[Cause]:
    values = requirement.get("values", ())
    if requirement["operator"] not in ("In", "NotIn"):
        yield invalid("operator", requirement["operator"], "not a valid selector operator")
    elif len(values) != 1:
        yield missing("values", "must be only one value when `operator` is 'In' or 'NotIn' for node field selector")
    if requirement["key"] != "metadata.name":
        yield invalid("key", requirement["key"], "not a valid field selector key")
    else:
        yield from under("values", each(dns_subdomain)(values))


_expression = struct(
    values_suit_operator,
    _one_number,
    operator=holds((*SET_OPERATORS, "Gt", "Lt").__contains__, "not a valid selector operator"),
    key=qualified_name,
)
_preference = struct(matchExpressions=each(_expression), matchFields=each(_field_requirement))
_node_term = struct(_preference, matchExpressions=each(struct(values=each(label_value))))
node_selector = struct(nodeSelectorTerms=required(each(_node_term), detail="must have at least one node selector term"))


def _label_keys(*fields: str) -> Check:
    """Keys whose values come from the pod's own labels. By now the selector has one requirement for each of them."""

    def check_keys(term: Json) -> Iterator[Cause]:
        for field in fields:
            if field in term and "labelSelector" not in term:
                yield forbidden(field, "must not be specified when labelSelector is not set")
            elif field in term:
                yield from under(field, each(qualified_name)(term[field]))
        keys, chosen = term.get("matchLabelKeys", ()), term.get("labelSelector", EMPTY)
        used = [*chosen.get("matchLabels", ()), *(each["key"] for each in chosen.get("matchExpressions", ()))]
        for _, key in repeats(used if keys else []):
            if key in keys:
                yield invalid(
                    f"[{len(keys) - 1 - keys[::-1].index(key)}]", key, "exists in both matchLabelKeys and labelSelector"
                )
        for index, key in enumerate(keys):
            if key in term.get("mismatchLabelKeys", ()):
                yield invalid(f"matchLabelKeys[{index}]", key, "exists in both matchLabelKeys and mismatchLabelKeys")

    return check_keys


def _topology_key(key: str) -> Causes:
    return [*([] if key else [missing("", "can not be empty")]), *qualified_name(key)]


_pod_term = struct(
    _label_keys("matchLabelKeys", "mismatchLabelKeys"),
    reported_as("namespace", "namespaces", each_unindexed(dns_label)),
    labelSelector=selector,
    namespaceSelector=selector,
    topologyKey=_topology_key,
)
_pod_affinity = struct(
    **{REQUIRED: each(_pod_term), PREFERRED: each(struct(weight=_weight, podAffinityTerm=_pod_term))}
)
affinity = remembered(
    struct(
        nodeAffinity=struct(
            **{REQUIRED: node_selector, PREFERRED: each(struct(weight=_weight, preference=_preference))}
        ),
        podAffinity=_pod_affinity,
        podAntiAffinity=_pod_affinity,
    )
)


def _toleration(toleration: Json) -> Iterator[Cause]:
    operator, value = toleration.get("operator", ""), toleration.get("value", "")
    if "key" not in toleration and operator != "Exists":
        detail = 'operator must be Exists when `key` is empty, which means "match all values and all keys"'
        yield invalid("operator", operator, detail)
    if "tolerationSeconds" in toleration and toleration.get("effect") != "NoExecute":
        yield invalid(
            "effect", toleration.get("effect", ""), "effect must be 'NoExecute' when `tolerationSeconds` is set"
        )
    if operator in ("", "Equal"):
        yield from under("operator", label_value(value))
    elif operator != "Exists":
        yield unsupported("operator", operator, ("Equal", "Exists"))
    elif value:
        yield invalid("operator", value, "value must be empty when `operator` is 'Exists'")


tolerations = remembered(each(struct(_toleration, key=qualified_name, effect=_effect)))


def _distinct_taints(listed: list[Json]) -> Iterator[Cause]:
    for index, _ in repeats([(taint["key"], taint["effect"]) for taint in listed]):
        cause = duplicate(f"[{index}]", listed[index])
        yield cause._replace(message=f"{cause.message}: taints must be unique by key and effect pair")


taints = each(struct(key=qualified_name, value=label_value, effect=required(_effect)), _distinct_taints)


def _min_domains(constraint: Json) -> Iterator[Cause]:
    action = constraint["whenUnsatisfiable"]
    if "minDomains" in constraint and action != "DoNotSchedule":
        detail = f"can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {action}"
        yield invalid("minDomains", constraint["minDomains"], detail)


def _distinct_constraints(constraints: list[Json]) -> Iterator[Cause]:
    pairs = [f"{{{each['topologyKey']}, {each['whenUnsatisfiable']}}}" for each in constraints]
    for index, pair in enumerate(pairs):
        if pair in pairs[index + 1 :]:
            yield duplicate(f"[{index}].{{topologyKey, whenUnsatisfiable}}", pair)


spread_constraints = each(
    struct(
        _min_domains,
        _label_keys("matchLabelKeys"),
        maxSkew=positive,
        topologyKey=required(detail="can not be empty"),
        whenUnsatisfiable=one_of("DoNotSchedule", "ScheduleAnyway"),
        minDomains=positive,
        nodeAffinityPolicy=one_of("Honor", "Ignore"),
        nodeTaintsPolicy=one_of("Honor", "Ignore"),
        labelSelector=selector,
    ),
    _distinct_constraints,
)
