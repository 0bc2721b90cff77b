"""`CronJobSchedule`: the times of a cron expression in a time zone, in the dialect of Kubernetes."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import islice, takewhile

from harness.api.validation.schedule import Schedule, parse_schedule

_SECOND = timedelta(seconds=1)
_DAYS, _WEEKDAYS = 2, 4  # Their positions in an expression.


class CronJobSchedule:
    """When a CronJob runs. An expression or a zone that can't be read is a `ValueError`."""

    def __init__(self, text: str, zone: str | None) -> None:
        if text.startswith(("TZ=", "CRON_TZ=")):
            zone, _, text = text.partition("=")[2].partition(" ")
        self.zone = _zone(zone)
        self._interval: timedelta | None = None
        times = parse_schedule(text.strip())
        if isinstance(times, Schedule):
            self._expression = _translate(times)
        else:
            self._interval = timedelta(seconds=times)

    def next_after(self, now: datetime, since: datetime) -> datetime | None:
        """The next time, or `None` for a day that never comes. `@every` counts from the last run, `since`."""
        if self._interval:
            return since + self._interval * (max((now - since) // self._interval, 0) + 1)
        first = _following(self._expression, self.zone, since)
        return first if first is None or first > now else _following(self._expression, self.zone, now)

    def missed(self, since: datetime, now: datetime, most: int) -> list[datetime]:
        """The times after `since` and up to `now`, the latest first."""
        if self._interval:
            steps = range((now - since) // self._interval, 0, -1)
            return [since + self._interval * step for step in steps[:most]]
        first = _following(self._expression, self.zone, since)
        if first is None or first > now:
            return []
        if first == now:
            return [first]
        times = _times(self._expression, self.zone, now.replace(microsecond=0) + _SECOND, reverse=True)
        return list(islice(takewhile(lambda time: time > since, times), most))


@lru_cache(maxsize=256)
def _following(expression: str, zone: tzinfo, time: datetime) -> datetime | None:
    """The first time after `time`. It is cached, since each change to a Job asks again and cronsim is slow."""
    return next(_times(expression, zone, time, reverse=False), None)


def _times(expression: str, zone: tzinfo, start: datetime, *, reverse: bool) -> Iterator[datetime]:
    from cronsim import CronSim, CronSimError

    try:
        times = CronSim(expression, start.astimezone(zone), reverse=reverse)
    except CronSimError:  # A day such as 30 February, which Kubernetes accepts.
        return iter(())
    return (time.astimezone(UTC) for time in times)


def _zone(name: str | None) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name) if name else UTC
    except (KeyError, OSError):
        raise ValueError(f"unknown time zone {name}") from None


@lru_cache(maxsize=256)
def _translate(times: Schedule) -> str:
    """The expression in the dialect of cronsim.

    With a field for seconds it takes daylight saving time literally, as Kubernetes does: a skipped time does not run,
    and a repeated one runs twice.
    """
    sets = (times.minutes, times.hours, times.days, times.months, times.weekdays)
    fields = [",".join(map(str, sorted(values))) for values in sets]
    if not times.either_day:  # Then one of the two is unrestricted, which cronsim must see as a star.
        unrestricted = _DAYS if len(times.days) == 31 else _WEEKDAYS
        fields[unrestricted] = "*"
    return " ".join(["0", *fields])
