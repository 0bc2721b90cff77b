"""The extension points, and the patterns that name them."""

from enum import Enum
from fnmatch import fnmatchcase
from functools import lru_cache

from harness.core.errors import suggestion


class PointKind(Enum):
    """What a reactor's result means at a point. The value lists the results that make sense there."""

    VOTE = "True, False or a Status"
    SCORE = "an int from 0 to 100"
    STEP = "True, False or a stand-in for the step's result"
    RUN = "True, False or a Status, for the plugin's run"
    NOTICE = "anything"


def _family(prefix: str, kind: PointKind, names: str) -> dict[str, PointKind]:
    return {f"{prefix}.{name}": kind for name in names.split()}


POINTS = {
    **_family("api", PointKind.STEP, "get list watch create update patch delete evict bind log exec"),
    **_family("scheduler", PointKind.VOTE, "pre_enqueue pre_filter filter pre_score reserve permit pre_bind"),
    **_family("scheduler", PointKind.SCORE, "score"),
    **_family("scheduler", PointKind.RUN, "post_filter"),
    **_family("scheduler", PointKind.STEP, "bind"),
    **_family("scheduler", PointKind.NOTICE, "unreserve post_bind"),
    **_family("descheduler", PointKind.RUN, "deschedule balance"),
    **_family("descheduler", PointKind.VOTE, "filter pre_eviction_filter"),
    **_family(
        "agent", PointKind.STEP, "write_unit delete_unit enable_unit disable_unit command write_blob delete_blob"
    ),
    **_family("offers", PointKind.STEP, "acquire place release reserve"),
    **_family("policy", PointKind.STEP, "on_pod_creating on_pod_unscheduled on_pod_scheduled"),
}

ALIASES = {
    "Deschedule": "descheduler.deschedule",
    "Balance": "descheduler.balance",
    "Filter": "descheduler.filter",
    "PreEvictionFilter": "descheduler.pre_eviction_filter",
}


def points_matching(pattern: str) -> frozenset[str]:
    """The points that a name, an alias or a glob stands for. There is at least one."""
    if not isinstance(pattern, str):
        raise TypeError(f'an extension point is text, such as "api.create" or "scheduler.*", got {pattern!r}')
    return _points_matching(pattern)


@lru_cache(maxsize=256)
def _points_matching(pattern: str) -> frozenset[str]:
    points = frozenset(point for point in POINTS if fnmatchcase(point, ALIASES.get(pattern, pattern)))
    if not points:
        raise ValueError(f'no extension point "{pattern}"{_hint(pattern)}')
    return points


def _hint(pattern: str) -> str:
    families = list(dict.fromkeys(f"{point.partition('.')[0]}.*" for point in POINTS))
    if unprefixed := [f'"{point}"' for point in POINTS if point.endswith(f".{pattern}")]:
        return f"; did you mean {' or '.join(unprefixed)}?"
    return suggestion(pattern, [*POINTS, *ALIASES, *families]) or f"; the families are {', '.join(families)}"
