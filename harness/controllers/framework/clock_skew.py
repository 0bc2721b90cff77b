"""Warns of a dump that is younger than the cluster's clock. What counts from a time in it might wait for years."""

from __future__ import annotations

from harness.api import Api
from harness.model.objects import Object, full_name


def warn_of_skew(api: Api, obj: Object, timestamp: str, period: float, stalled: str) -> float | None:
    """If the timestamp is yet to come, warn once the cluster has run for `period` seconds. Returns the wait for that.

    Until then the skew has changed no outcome, and most tests of a dump never get there.
    """
    if api.clock.since(timestamp) >= 0:
        return None
    if (wait := round(period - api.clock.elapsed, 6)) > 0:
        return wait
    api.runtime.warn_once(
        "clock skew",
        f"{obj.kind} {full_name(obj)} {stalled} before {timestamp}, and the cluster's clock is at "
        f"{api.clock.timestamp}; give Cluster(start=...) the time of the dump",
    )
    return None
