"""Times as agents keep them: whole microseconds since 1970, which mean the same in a cluster and in its fork."""

from __future__ import annotations

import math
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from harness.core.clock import MICROS, format_time, parse_time

Moment = float
"""A whole number, or `NEVER`."""

NEVER = math.inf
SECOND = MICROS
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment_of(time: datetime | str) -> Moment:
    """The moment of a time, or of its RFC 3339 text."""
    return ((parse_time(time) if isinstance(time, str) else time) - _EPOCH) // timedelta(microseconds=1)


@lru_cache(maxsize=1024)
def timestamp_of(moment: Moment) -> str:
    """A moment as the API writes it, to the second."""
    return format_time(_EPOCH + timedelta(microseconds=moment))
