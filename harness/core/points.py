"""Extension points, and the patterns that name them.

Core knows no point by name. The package that offers actions at a point declares it in its `points.toml`, as in

    "scheduler.permit" = { kind = "vote", may_wait = true }

where the keys are the fields of `Point`. The declarations are data and not code, because `"*"` and the hint for a
misspelt name must know every point, also those of packages that nothing has imported. They are read at first need.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import suggestion


class PointKind(Enum):
    """What a reactor's result means at a point. The value lists the results that make sense there."""

    VOTE = "True, False or a Status"
    SCORE = "an int from 0 to 100"
    STEP = "True, False or a stand-in for the step's result"
    RUN = "True, False or a Status, for the plugin's run"
    NOTICE = "anything"


class Point(NamedTuple):
    """A place at which a component offers its actions to reactors."""

    kind: PointKind
    alias: str | None = None
    """Another name for it, which is the one that the original project uses."""
    is_request: bool = False
    """Its actions are requests to the API server: they name their kind and actor, and fail with an `ApiError`."""
    is_per_node: bool = False
    """A refusal is of one node, and is worded to follow a count of nodes."""
    may_wait: bool = False
    """`Status.wait` is a valid vote."""
    binds: bool = False
    """The action's node is where its pod is going, and not where it is."""


_UNDECLARED = Point(PointKind.NOTICE)


@cache
def all_points() -> Mapping[str, Point]:
    """Every point by its name. Those of a package with a lower `order` come first, which is how hints list them."""
    import tomllib

    files = sorted(Path(__file__).parents[1].glob("*/points.toml"))
    declarations = [tomllib.loads(file.read_text(encoding="utf-8")) for file in files]
    points = {}
    for declaration in sorted(declarations, key=lambda each: each["order"]):
        for name, fields in declaration["points"].items():
            points[name] = Point(**{**fields, "kind": PointKind[fields["kind"].upper()]})
    return points


def point_named(name: str) -> Point:
    """A user's own `Action`, or one from a later release's log, may name a point that no package declares."""
    return all_points().get(name, _UNDECLARED)


def points_matching(pattern: str) -> frozenset[str]:
    """The points that a name, an alias or a glob stands for. There is at least one."""
    if not isinstance(pattern, str):
        raise TypeError(f'an extension point is text, such as "api.create" or "scheduler.*", got {pattern!r}')
    return _points_matching(pattern)


@lru_cache(maxsize=256)
def _points_matching(pattern: str) -> frozenset[str]:
    names = frozenset(
        name for name, point in all_points().items() if pattern == point.alias or fnmatchcase(name, pattern)
    )
    if not names:
        raise ValueError(f'no extension point "{pattern}"{_hint(pattern)}')
    return names


def _hint(pattern: str) -> str:
    points = all_points()
    if unprefixed := [f'"{name}"' for name in points if name.endswith(f".{pattern}")]:
        return f"; did you mean {' or '.join(unprefixed)}?"
    aliases = [point.alias for point in points.values() if point.alias]
    families = list(dict.fromkeys(f"{name.partition('.')[0]}.*" for name in points))
    return suggestion(pattern, [*points, *aliases, *families]) or f"; the families are {', '.join(families)}"
