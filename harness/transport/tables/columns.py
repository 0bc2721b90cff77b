"""What a Table's columns are made of, and the cell formats that several kinds share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from harness.model.frozen import Json, dig

NONE = "<none>"
UNKNOWN = "<unknown>"
UNSET = "<unset>"
MINUTE, HOUR, DAY, YEAR = 60, 3600, 86_400, 365 * 86_400

# Below each bound, an age is written in one unit, or in two if the second is not zero.
_AGE_UNITS = (
    (2 * MINUTE, (1, "s"), None),
    (10 * MINUTE, (MINUTE, "m"), (1, "s")),
    (3 * HOUR, (MINUTE, "m"), None),
    (8 * HOUR, (HOUR, "h"), (MINUTE, "m")),
    (2 * DAY, (HOUR, "h"), None),
    (8 * DAY, (DAY, "d"), (HOUR, "h")),
    (2 * YEAR, (DAY, "d"), None),
    (8 * YEAR, (YEAR, "y"), (DAY, "d")),
    (float("inf"), (YEAR, "y"), None),
)


@dataclass(frozen=True, slots=True)
class Row:
    """An object that is being printed at a certain time."""

    object: Json
    now: datetime

    def get(self, path: str, default: Any = None) -> Any:
        value = dig(self.object, path.split("."))
        return default if value is None or value == "" else value

    def each(self, path: str) -> list[Any]:
        return self.get(path) or []

    def since(self, timestamp: str | None, default: str = UNKNOWN) -> str:
        return short_duration((self.now - datetime.fromisoformat(timestamp)).total_seconds()) if timestamp else default

    def condition(self, name: str) -> Json:
        return next((each for each in self.each("status.conditions") if each.get("type") == name), {})

    def holds(self, condition: str) -> bool:
        return self.condition(condition).get("status") == "True"

    @property
    def is_terminating(self) -> bool:
        return self.get("metadata.deletionTimestamp") is not None


Cell = Callable[[Row], Any]


@dataclass(frozen=True, slots=True)
class Column:
    """One column of what `kubectl get` prints."""

    name: str
    cell: Cell
    type: str = "string"
    format: str = ""
    priority: int = 0
    description: str = ""

    def definition(self) -> Json:
        return {key: getattr(self, key) for key in ("name", "type", "format", "description", "priority")}


def wide(name: str, cell: Cell) -> Column:
    """A column that only `kubectl get -o wide` shows."""
    return Column(name, cell, priority=1)


def number(name: str, path: str) -> Column:
    return Column(name, field(path, 0), "integer")


def flag(name: str, path: str, default: bool = False) -> Column:
    return Column(name, field(path, default), "boolean")


def field(path: str, default: Any = "") -> Cell:
    return lambda row: row.get(path, default)


def count(*paths: str) -> Cell:
    return lambda row: sum(len(row.each(path)) for path in paths)


def short_duration(seconds: float) -> str:
    if seconds <= -2:
        return "<invalid>"
    whole = max(0, int(seconds))
    (size, unit), finer = next(units[1:] for units in _AGE_UNITS if whole < units[0])
    rest = whole % size // finer[0] if finer else 0
    return f"{whole // size}{unit}" + (f"{rest}{finer[1]}" if finer and rest else "")


def joined(items: Iterable[Any], empty: str = NONE) -> str:
    return ",".join(map(str, items)) or empty


def first_few(items: list[str], empty: str = NONE, shown: int = 3) -> str:
    more = f" + {len(items) - shown} more..." if len(items) > shown else ""
    return joined(items[:shown], empty) + more


def labels(path: str) -> Cell:
    return lambda row: joined(f"{key}={value}" for key, value in sorted(row.get(path, {}).items()))


def selector(path: str) -> Cell:
    def cell(row: Row) -> str:
        terms = [(key, f"{key}={value}") for key, value in row.get(f"{path}.matchLabels", {}).items()]
        terms += [(each["key"], _requirement(each)) for each in row.each(f"{path}.matchExpressions")]
        return joined(text for _, text in sorted(terms, key=lambda term: term[0]))

    return cell


def _requirement(expression: Json) -> str:
    key, operator = expression["key"], expression["operator"]
    if operator in ("Exists", "DoesNotExist"):
        return key if operator == "Exists" else f"!{key}"
    return f"{key} {operator.lower()} ({','.join(sorted(expression.get('values') or ()))})"


def containers(template: str, key: str) -> Cell:
    return lambda row: joined((each.get(key, "") for each in row.each(f"{template}.spec.containers")), "")


NAME = Column("Name", field("metadata.name"), format="name")
AGE = Column("Age", lambda row: row.since(row.get("metadata.creationTimestamp")))
CREATED_AT = Column("Created At", field("metadata.creationTimestamp"), "date")
