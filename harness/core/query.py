"""`Query`: which actions a reactor or an assertion is about."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from harness.core.action import FIELDS, Action
from harness.core.errors import suggestion
from harness.core.points import points_matching

Test = Callable[[Action], bool]
FieldTests = Mapping[str, Callable[[Any], Test]]
"""Makes the tests for fields whose meaning only a higher floor knows, such as `labels`."""

_TEXT_FIELDS = (
    "point",
    "actor",
    "user",
    "kind",
    "namespace",
    "name",
    "subresource",
    "node",
    "plugin",
    "path",
    "container",
    "program",
)


def field_test(name: str, wanted: Any) -> Test:
    """Text is a glob, and anything else must be equal. What could never match is refused."""
    if name in _TEXT_FIELDS and not isinstance(wanted, str | None):
        raise TypeError(f'{name}= takes text or a glob, such as "web-*", not a value of type {type(wanted).__name__}')
    if name == "failed" and not isinstance(wanted, bool):
        raise TypeError(f"failed= takes True or False, got {wanted!r}")
    if not isinstance(wanted, str):
        return lambda action: bool(getattr(action, name) == wanted)
    return lambda action: (
        fnmatchcase(_as_text(getattr(action, name)), wanted) and (not wanted or getattr(action, name) is not None)
    )


def _as_text(value: object) -> str:
    if isinstance(value, (list, tuple)):
        return " ".join(map(str, value))
    return "" if value is None else str(value)


class Query:
    """A pattern of points, and the values that an action's fields must have."""

    def __init__(self, pattern: str, fields: Mapping[str, Any], special: FieldTests) -> None:
        self.pattern = pattern
        self.points = points_matching(pattern)
        self.fields = dict(fields)
        known = [*FIELDS, *special]
        for name in fields:
            if name not in known:
                hint = suggestion(name, known) or f"; the fields are {', '.join(sorted(set(known)))}"
                raise ValueError(f'an action has no field "{name}"{hint}')
        self._tests = {
            name: special[name](wanted) if name in special else field_test(name, wanted)
            for name, wanted in fields.items()
        }

    def matches(self, action: Action) -> bool:
        return action.point in self.points and all(test(action) for test in self._tests.values())

    def differences(self, action: Action) -> list[str]:
        """The names of what keeps the action from matching."""
        names = [name for name, test in self._tests.items() if not test(action)]
        return names if action.point in self.points else ["point", *names]

    def __str__(self) -> str:
        terms = [
            f'{name}="{value}"' if isinstance(value, str) else f"{name}={value!r}"
            for name, value in self.fields.items()
        ]
        return " ".join([self.pattern, *terms])
