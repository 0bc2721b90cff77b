"""Checks the CEL rules of a definition when it is written: each must be well formed, and must compile."""

from collections.abc import Iterator, Sequence

from harness.api.validation.causes import Cause, invalid, missing, under, unsupported
from harness.api.validation.cel_rules import RULES, Rule, field_path, has_rules, rules_of
from harness.model.frozen import EMPTY, Json

_REASONS = ("FieldValueDuplicate", "FieldValueForbidden", "FieldValueInvalid", "FieldValueRequired")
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


def uncompilable_rules(
    schema: Json, faulty_fields: Sequence[str], path: str = "", uncorrelatable: str | None = None
) -> Iterator[Cause]:
    """Rules are not compiled above a field that is at fault already.

    `uncorrelatable` is the path of the outermost list above whose items have no old values, as it has no map keys.
    """
    if not has_rules(schema):
        return
    prefix = f"{path}." if path else ""
    if RULES in schema and not any(field.startswith(prefix) for field in faulty_fields):
        rules = rules_of(schema, is_root=not path)
        if rules is None:
            yield Cause("InternalError", prefix + RULES, _NO_TYPE)
        for index, rule in enumerate(rules or ()):
            yield from under(f"{prefix}{RULES}[{index}]", _compilation_faults(rule, uncorrelatable))
    for name, child in schema.get("properties", EMPTY).items():
        yield from uncompilable_rules(child, faulty_fields, f"{prefix}properties[{name}]", uncorrelatable)
    if isinstance(others := schema.get("additionalProperties"), dict):
        yield from uncompilable_rules(others, faulty_fields, f"{prefix}additionalProperties", uncorrelatable)
    if "items" in schema:
        if uncorrelatable is None and schema.get("x-kubernetes-list-type") != "map":
            uncorrelatable = path
        yield from uncompilable_rules(schema["items"], faulty_fields, f"{prefix}items", uncorrelatable)


def _compilation_faults(rule: Rule, uncorrelatable: str | None) -> Iterator[Cause]:
    from harness.api import cel

    entry, field = rule.entry, "rule"
    try:
        _ = rule.program
        if entry.get("messageExpression"):
            field = "messageExpression"
            _ = rule.message_program
    except cel.CannotEvaluate:
        return  # A real server may well take it. It warns when it is due.
    except cel.CompileError as error:
        yield invalid(field, entry[field], str(error))
    if rule.is_transition and uncorrelatable is not None:
        detail = f"oldSelf cannot be used on the uncorrelatable portion of the schema within {uncorrelatable}"
        yield invalid("rule", entry["rule"], detail)
    elif not rule.is_transition and "optionalOldSelf" in entry:
        yield invalid("optionalOldSelf", entry["optionalOldSelf"], "may not be set if oldSelf is not used in rule")
