"""Checks the CEL rules of a definition when it is written: each must be well formed, compile, and not cost too much."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.api.validation.causes import Cause, forbidden, invalid, missing, under, unsupported
from harness.api.validation.cel_rules import RULES, Rule, field_path, has_rules, rules_of
from harness.model.frozen import EMPTY, Json

_REASONS = ("FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired")
_RULE_BUDGET = 10_000_000
_SCHEMA_BUDGET = 100_000_000
_NO_TYPE = (
    "Internal error: internal error: failed to construct type information for x-kubernetes-validations rules: "
    "unable to convert structural schema to CEL declarations"
)


def malformed_rules(schema: Json) -> Iterator[Cause]:
    """What shows in the rules of one node without compiling them."""
    for index, entry in enumerate(schema[RULES]):
        yield from under(f"{RULES}[{index}]", [*_text_faults(entry), *_option_faults(entry, schema)])


def message_faults(message: str) -> Iterator[Cause]:
    if message.isspace():
        yield invalid("message", message, "must be non-empty if specified")
    elif "\n" in message.strip():
        yield invalid("message", message, "must not contain line breaks")


def _text_faults(entry: Json) -> Iterator[Cause]:
    rule, message = entry["rule"].strip(), entry.get("message", "")
    if not rule:
        yield missing("rule", "rule is not specified")
    elif message:
        yield from message_faults(message)
    elif "\n" in rule:
        yield missing("message", "message must be specified if rule contains line breaks")
    if entry.get("messageExpression", "").isspace():
        yield missing("messageExpression", "messageExpression must be non-empty if specified")


def _option_faults(entry: Json, schema: Json) -> Iterator[Cause]:
    if "reason" in entry and entry["reason"] not in _REASONS:
        yield unsupported("reason", entry["reason"], _REASONS)
    path = entry.get("fieldPath", "")
    if path.isspace():
        yield invalid("fieldPath", path, "must be non-empty if specified")
    if "\n" in path:
        yield invalid("fieldPath", path, "must not contain line breaks")
    if field_path(schema, path) is None:
        yield invalid("fieldPath", path, "must be a valid path")


class _Place(NamedTuple):
    """A node of a schema."""

    schema: Json
    path: str = ""
    uncorrelatable: str | None = None
    """The path of the outermost list above whose items have no old values, as it has no map keys."""
    repeats: int | None = 1
    """How many values of it an object can have, if the lists and maps above are bounded."""

    @property
    def prefix(self) -> str:
        return f"{self.path}." if self.path else ""


def _places_with_rules(place: _Place) -> Iterator[_Place]:
    schema, prefix = place.schema, place.prefix
    if not has_rules(schema):
        return
    if RULES in schema:
        yield place
    for name, child in schema.get("properties", EMPTY).items():
        yield from _places_with_rules(place._replace(schema=child, path=f"{prefix}properties[{name}]"))
    for key, bound in (("additionalProperties", "maxProperties"), ("items", "maxItems")):
        if isinstance(schema.get(key), dict):
            count = place.repeats * max(schema[bound], 0) if place.repeats is not None and bound in schema else None
            uncorrelatable = place.uncorrelatable
            if uncorrelatable is None and key == "items" and schema.get("x-kubernetes-list-type") != "map":
                uncorrelatable = place.path
            yield from _places_with_rules(_Place(schema[key], prefix + key, uncorrelatable, count))


def unusable_rules(root: Json, faulty_fields: Sequence[str]) -> Iterator[Cause]:
    """The rules that do not compile, or may cost too much. None is compiled above a field that is at fault already."""
    costs: dict[str, int] = {}
    for place in _places_with_rules(_Place(root)):
        if any(field.startswith(place.prefix) for field in faulty_fields):
            continue
        rules = rules_of(place.schema, is_root=not place.path)
        if rules is None:
            yield Cause("InternalError", place.prefix + RULES, _NO_TYPE)
        for index, rule in enumerate(rules or ()):
            path = f"{place.prefix}{RULES}[{index}]"
            own_costs, causes = _compiled(rule, place)
            costs |= {f"{path}.{field}": cost for field, cost in own_costs.items()}
            yield from under(path, causes)
    yield from _total_cost_faults(costs)


def _compiled(rule: Rule, place: _Place) -> tuple[dict[str, int], list[Cause]]:
    """The costs of a rule's expressions, by their fields, and its faults."""
    from harness.api import cel

    entry, field = rule.entry, "rule"
    costs: dict[str, int] = {}
    causes: list[Cause] = []
    count = cel.MAX_REQUEST_SIZE // (rule.self_type.min_json_size + 1) if place.repeats is None else place.repeats
    try:
        costs[field] = rule.program.cost * count
        if entry.get("messageExpression"):
            field = "messageExpression"
            costs[field] = rule.message_program.cost
    except cel.CannotEvaluate:
        return {}, []  # A real server may well take it. It warns when it is due.
    except cel.CompileError as error:
        causes.append(invalid(field, entry[field], str(error)))
    for field, cost in costs.items():
        if cost > _RULE_BUDGET:
            causes.append(forbidden(field, _over_budget(f"estimated {field} cost", cost / _RULE_BUDGET)))
    if rule.is_transition and place.uncorrelatable is not None:
        detail = f"oldSelf cannot be used on the uncorrelatable portion of the schema within {place.uncorrelatable}"
        causes.append(invalid("rule", entry["rule"], detail))
    elif not rule.is_transition and "optionalOldSelf" in entry:
        detail = "may not be set if oldSelf is not used in rule"
        causes.append(invalid("optionalOldSelf", entry["optionalOldSelf"], detail))
    return costs, causes


def _total_cost_faults(costs: dict[str, int]) -> Iterator[Cause]:
    total = sum(costs.values())
    if total <= _SCHEMA_BUDGET:
        return
    detail = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema"
    dearest = sorted(costs, key=costs.__getitem__, reverse=True)[:4]
    yield from (forbidden(field, detail) for field in dearest if costs[field] >= _SCHEMA_BUDGET // 100)
    subject = f"{RULES} estimated rule cost total for entire OpenAPIv3 schema"
    yield forbidden("", _over_budget(subject, total / _SCHEMA_BUDGET))


def _over_budget(subject: str, factor: float) -> str:
    amount = f"{factor:f}x" if factor < 1.5 else f"{factor:.1f}x"
    return (
        f"{subject} exceeds budget by factor of {'more than 100x' if factor > 100 else amount} (try simplifying the "
        "rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared)"
    )
