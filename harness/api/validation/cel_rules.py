"""Evaluates the CEL rules of a definition (`x-kubernetes-validations`) on a custom resource.

Rules run on every write, after the schema's other checks. A rule that names `oldSelf` is a transition rule, and runs
only where the stored object has a value at the same place. Any other rule is ratcheted: if the value that breaks it
is unchanged, the writer gets a warning and no refusal.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness.api.validation.causes import Cause, duplicate, forbidden, invalid, missing, shown
from harness.model.frozen import EMPTY, Json, derived, same

if TYPE_CHECKING:
    from harness.api.cel import Type, Variables
    from harness.api.cel.program import Program

RULES = "x-kubernetes-validations"
_LONGEST_MESSAGE = 5 * 1024
_BLOCKING = tuple(f"FieldValue{name}" for name in ("NotSupported", "Required", "TooLong", "TooMany", "TypeInvalid"))
_NOT_CHECKED = invalid(
    "<nil>",
    None,
    "some validation rules were not checked because the object was invalid; "
    "correct the existing errors to complete validation",
)
_OPENS_OLD_SELF = re.compile(r"\boldSelf\.(hasValue|value|optMap|optFlatMap)\(")
_PATH_STEP = re.compile(r"\.([^.\[\]]+)|\['((?:[^'\\]|\\['\\])*)'\]")


@derived
def has_rules(schema: Json) -> bool:
    """Whether a schema or any that is nested in it has rules."""
    parts = (*schema.get("properties", EMPTY).values(), schema.get("items"), schema.get("additionalProperties"))
    return RULES in schema or any(has_rules(part) for part in parts if isinstance(part, dict))


def field_path(schema: Json, path: str) -> str | None:
    """A rule's `fieldPath`, such as `.labels['app']`, as a cause names it. `None` if the schema has no such field."""
    if _PATH_STEP.sub("", path):
        return None
    found = ""
    for dotted, quoted in _PATH_STEP.findall(path):
        name = dotted or re.sub(r"\\(.)", r"\1", quoted)
        if name in schema.get("properties", EMPTY):
            found, schema = f"{found}.{name}", schema["properties"][name]
        elif isinstance(schema.get("additionalProperties"), dict):
            found, schema = f"{found}[{name}]", schema["additionalProperties"]
        else:
            return None
    return found.removeprefix(".")


class Rule:
    """One entry of `x-kubernetes-validations`. Its expressions compile when they are first asked for."""

    def __init__(self, entry: Json, self_type: Type) -> None:
        from harness.api import cel

        self.entry = entry
        self.self_type = self_type
        self.has_optional_old_self = bool(entry.get("optionalOldSelf"))
        self._variables = {
            "self": self_type,
            "oldSelf": cel.optional_of(self_type) if self.has_optional_old_self else self_type,
        }

    @cached_property
    def program(self) -> Program:
        """Raises `CompileError`, in the real server's words."""
        return self._compile(self.entry["rule"], "bool", "", "cel expression")

    @cached_property
    def message_program(self) -> Program:
        return self._compile(self.entry["messageExpression"], "string", "messageExpression ", "messageExpression")

    @cached_property
    def is_transition(self) -> bool:
        from harness.api import cel

        try:
            return "oldSelf" in self.program.reads
        except (cel.CompileError, cel.CannotEvaluate):
            return False

    @property
    def label(self) -> str:
        return str(self.entry.get("message") or self.entry["rule"]).strip()

    def _compile(self, text: str, result: str, prefix: str, noun: str) -> Program:
        from harness.api import cel

        try:
            program = cel.compile_expression(text, self._variables)
        except cel.CompileError as error:
            raise cel.CompileError(f"{prefix}compilation failed: {error}") from None
        if not program.may_give(result):
            raise cel.CompileError(f"{noun} must evaluate to a {result}")
        return program


def rules_of(schema: Json, *, is_root: bool) -> list[Rule] | None:
    """The rules of this very node. `None` if its values have no type that CEL knows."""
    return _root_rules(schema) if is_root else _nested_rules(schema)


def _rules(schema: Json, is_root: bool) -> list[Rule] | None:
    from harness.api import cel

    self_type = cel.schema_type(schema, is_root=is_root)
    return None if self_type is None else [Rule(entry, self_type) for entry in schema[RULES]]


@derived
def _root_rules(schema: Json) -> list[Rule] | None:
    return _rules(schema, is_root=True)


@derived
def _nested_rules(schema: Json) -> list[Rule] | None:
    return _rules(schema, is_root=False)


def usable_message(result: object) -> str:
    """What a `messageExpression` gave, or nothing if that is unfit for a message."""
    message = result.strip() if isinstance(result, str) else ""
    return "" if "\n" in message or len(message.encode()) > _LONGEST_MESSAGE else message


def broken_rules(
    schema: Json,
    new: Json,
    old: Json | None,
    other_causes: Sequence[Cause],
    warn: Callable[[str], object],
    cannot_evaluate: Callable[[str, str], object],
) -> list[Cause]:
    """`warn` gets the failures that are ratcheted, and `cannot_evaluate` an expression and the reason."""
    if not has_rules(schema):
        return []
    if any(cause.reason in _BLOCKING for cause in other_causes):
        return [_NOT_CHECKED]
    return list(_Walk(schema, warn, cannot_evaluate).visit(schema, new, old, "", lambda: False))


def broken_by_default(schema: Json) -> list[Cause]:
    """A default must pass its rules both as an unchanged value and as a new one."""
    if not has_rules(schema):
        return []
    causes: list[Cause] = []
    # What can't be evaluated warns later, when an object gets this default.
    walk = _Walk(None, None, lambda expression, reason: None)
    for old in (schema["default"], None):
        causes = causes or list(walk.visit(schema, schema["default"], old, "default", lambda: False))
    return causes


class _Walk:
    """One pass over a value and its schema."""

    def __init__(
        self, root: Json | None, warn: Callable[[str], object] | None, cannot_evaluate: Callable[[str, str], object]
    ) -> None:
        self._root = root
        self._warn = warn
        self._cannot_evaluate = cannot_evaluate

    def visit(
        self, schema: Json, value: Any, old: Any, path: str, is_parent_unchanged: Callable[[], bool]
    ) -> Iterator[Cause]:
        def is_unchanged() -> bool:
            return is_parent_unchanged() if old is None else _is_same(schema, value, old)

        if value is None:
            return
        if RULES in schema:
            yield from self._evaluate(schema, value, old, path, is_unchanged)
        for step, child, item, old_item in _parts(schema, value, old, has_rules):
            yield from self.visit(child, item, old_item, (path + step).removeprefix("."), is_unchanged)

    def _evaluate(
        self, schema: Json, value: Any, old: Any, path: str, is_unchanged: Callable[[], bool]
    ) -> Iterator[Cause]:
        from harness.api import cel

        variables = cel.Variables({"self": value, "oldSelf": old})
        type_name = schema.get("type", "")
        rules = rules_of(schema, is_root=schema is self._root) or ()
        for rule in rules:
            try:
                if rule.is_transition and old is None and not rule.has_optional_old_self:
                    continue
                if rule.program.evaluate(variables) is True:
                    continue
            except cel.CannotEvaluate as reason:
                self._cannot_evaluate(rule.entry["rule"], str(reason))
            except cel.CompileError as error:
                yield invalid(path or "<nil>", type_name, f"rule compile error: {error}")
            except cel.EvaluationError as error:
                yield invalid(path or "<nil>", type_name, _evaluation_failure(str(error), rule))
            else:
                has_old_self = old is not None and any(each.is_transition for each in rules)
                cause = _failure(rule, schema, path, self._message(rule, variables, has_old_self))
                if self._warn and not rule.is_transition and is_unchanged():
                    self._warn(str(cause))
                else:
                    yield cause

    def _message(self, rule: Rule, variables: Variables, has_old_self: bool) -> str:
        """A real server gives a message `oldSelf` only beside a transition rule, and never as an optional."""
        from harness.api import cel

        message, text = "", rule.entry.get("messageExpression", "")
        is_possible = not _OPENS_OLD_SELF.search(text)
        try:
            if text and is_possible and (has_old_self or "oldSelf" not in rule.message_program.reads):
                message = usable_message(rule.message_program.evaluate(variables))
        except cel.CannotEvaluate as reason:
            self._cannot_evaluate(text, str(reason))
        except (cel.CompileError, cel.EvaluationError):
            pass  # The plain message serves.
        return message or (rule.label if rule.entry.get("message") else f"failed rule: {rule.label}")


def _evaluation_failure(error: str, rule: Rule) -> str:
    if error.startswith("no such overload"):
        mismatch = "call arguments did not match a supported operator, function or macro signature"
        return f"'{error}': {mismatch} for rule: {rule.label}"
    return f"{error} evaluating rule: {rule.label}"


def _failure(rule: Rule, schema: Json, path: str, message: str) -> Cause:
    field = ".".join(filter(None, (path, field_path(schema, rule.entry.get("fieldPath", ""))))) or "<nil>"
    match rule.entry.get("reason"):
        case "FieldValueForbidden":
            return forbidden(field, message)
        case "FieldValueRequired":
            return missing(field, message)
        case "FieldValueDuplicate":
            return duplicate(field, schema.get("type", ""))
        case _:
            return invalid(field, schema.get("type", ""), message)


def _parts(
    schema: Json, value: Any, old: Any, is_wanted: Callable[[Json], bool]
) -> Iterator[tuple[str, Json, Any, Any]]:
    """Each part's step in a path, its schema, its value, and its old value. In a list only map keys lead to one."""
    if isinstance(value, dict):
        properties, others = schema.get("properties", EMPTY), schema.get("additionalProperties")
        for key, item in value.items():
            child = properties.get(key, others)
            if isinstance(child, dict) and is_wanted(child):
                step = f".{key}" if key in properties else f"[{key}]"
                yield step, child, item, old.get(key) if isinstance(old, dict) else None
    elif isinstance(value, list) and is_wanted(schema.get("items", EMPTY)):
        keys = schema.get("x-kubernetes-list-map-keys")
        before = {_key(item, keys): item for item in reversed(old)} if keys and isinstance(old, list) else {}
        for index, item in enumerate(value):
            yield f"[{index}]", schema["items"], item, before.get(_key(item, keys)) if keys else None


def _key(item: Any, keys: list[str]) -> str:
    return shown([item.get(key) for key in keys] if isinstance(item, dict) else item)


def _is_same(schema: Json, value: Any, old: Any) -> bool:
    """Equal, apart from the order of map lists. An object with fields that its schema lacks, as the root, never is."""
    if not (isinstance(value, dict) or (isinstance(value, list) and "x-kubernetes-list-map-keys" in schema)):
        return same(value, old)
    parts = list(_parts(schema, value, old, lambda child: True))
    if not (isinstance(old, dict | list) and len(parts) == len(value) == len(old)):
        return False
    return all(_is_same(child, item, old_item) for _, child, item, old_item in parts)
