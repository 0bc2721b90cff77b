"""Events that components report, and the expiry of all Events.

Most tests never read an Event, and a pod has several. So a report is only a small note until somebody asks for the
table of Events. Each note reserves its version at once, so that reading Events changes nothing else.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache, partial
from hashlib import blake2b
from itertools import takewhile

from harness.api.store import Store, Table
from harness.api.uids import format_uid
from harness.core.clock import MICROS, format_time
from harness.core.runtime import Runtime
from harness.model.frozen import EMPTY, FrozenDict, Json
from harness.model.objects import Key, Object, key_of
from harness.model.pods import node_name

RESOURCE = "events"
LIFETIME_MICROS = 3600 * MICROS
"""Counted from an Event's last write."""

_Topic = tuple[str, str, str, str, str, str]
"""What makes reports the same Event: the object's uid or name, the field, source, type, reason and message."""
_Note = tuple[str, Object, str, str, str, str, str, int, int]
"""The arguments of a report, with its version and its time."""
_MOST_NOTES = 200_000


@dataclass(slots=True)
class _Series:
    about: Object
    first_version: int
    first_micros: int
    action: str
    count: int = 0
    version: int = 0
    micros: int = 0


class Recorder:
    """Turns components' reports into Events, and removes Events that are too old."""

    def __init__(self, runtime: Runtime, store: Store) -> None:
        self._clock = runtime.clock
        self._log = runtime.log
        self._seed = runtime.seed
        self._store = store
        self._namespaces = store.table("namespaces").objects
        self._is_read = False
        self._next_expiry = LIFETIME_MICROS
        self._notes: list[_Note] = []  # Those that are not counted in a series yet.
        # Both are in the order of the last write.
        self._series: dict[_Topic, _Series] = {}
        self._written: dict[Key, int] = {}
        store.on_first_use[RESOURCE] = self._fill
        runtime.loop.on_idle(self._expire)

    def record(
        self, source: str, about: Object, type_: str, reason: str, message: str, field_path: str = "", action: str = ""
    ) -> None:
        """A report that repeats an earlier one raises that Event's count. One with an `action` has the newer form."""
        store, metadata = self._store, about["metadata"]
        if store.in_transaction:
            return store.on_commit(partial(self.record, source, about, type_, reason, message, field_path, action))
        namespace = self._namespaces.get(("", metadata.get("namespace") or "default"))
        if namespace is None or "deletionTimestamp" in namespace["metadata"]:
            return None
        now = self._clock.micros
        store.journal.events.append((self._log.entries.length, now, source, about, type_, reason, message))
        note = source, about, type_, reason, message, field_path, action, store.version + 1, now
        if self._is_read:
            store.restore(RESOURCE, self._event(*self._count(note)))
            return None
        store.version += 1
        self._notes.append(note)
        if len(self._notes) >= _MOST_NOTES:
            self._count_notes()
        return None

    def _count(self, note: _Note) -> tuple[_Topic, _Series]:
        """Add a report to its series."""
        source, about, type_, reason, message, field_path, action, version, micros = note
        topic = (about.uid or about.name, field_path, source, type_, reason, message)
        series = self._series.pop(topic, None) or _Series(about, version, micros, action)
        self._series[topic] = series
        series.count += 1
        series.version = version
        series.micros = micros
        return topic, series

    def _count_notes(self) -> None:
        for note in self._notes:
            self._count(note)
        self._notes.clear()

    def _event(self, topic: _Topic, series: _Series) -> Object:
        _, field_path, source, type_, reason, message = topic
        about = series.about
        involved = {
            "kind": about.kind,
            "namespace": about.namespace,
            "name": about.name,
            "uid": about.uid,
            "apiVersion": about["apiVersion"],
            "resourceVersion": about["metadata"].get("resourceVersion"),
            "fieldPath": field_path,
        }
        name = f"{about.name[:236]}.{series.first_version:016x}"
        return Object(
            kind="Event",
            apiVersion="v1",
            metadata=FrozenDict(
                name=name,
                namespace=about.namespace or "default",
                uid=format_uid(blake2b(f"{self._seed}/{name}".encode(), digest_size=16).hexdigest()),
                resourceVersion=str(series.version),
                creationTimestamp=self._time(series.first_micros),
            ),
            involvedObject=FrozenDict({key: value for key, value in involved.items() if value}),
            reason=reason,
            message=message,
            type=type_,
            reportingComponent=source,
            **(self._newer_fields(source, series) if series.action else self._older_fields(source, series)),
        )

    def _newer_fields(self, source: str, series: _Series) -> Json:
        fields: dict[str, object] = {
            "source": EMPTY,
            "eventTime": self._micro_time(series.first_micros),
            "action": series.action,
            "reportingInstance": f"{source}-control-plane",
        }
        if series.count > 1:
            fields["series"] = FrozenDict(count=series.count, lastObservedTime=self._micro_time(series.micros))
        return fields

    def _older_fields(self, source: str, series: _Series) -> Json:
        """A kubelet also says which node it is on."""
        host = ""
        if source == "kubelet":
            host = series.about.name if series.about.kind == "Node" else node_name(series.about)
        return {
            "source": FrozenDict(component=source, host=host) if host else FrozenDict(component=source),
            "firstTimestamp": self._time(series.first_micros),
            "lastTimestamp": self._time(series.micros),
            "count": series.count,
            "reportingInstance": host,
        }

    def _time(self, micros: int) -> str:
        return _timestamp(self._clock.start, micros)

    def _micro_time(self, micros: int) -> str:
        return f"{self._clock.start + timedelta(microseconds=micros):%Y-%m-%dT%H:%M:%S.%f}Z"

    def _fill(self, table: Table) -> None:
        self._count_notes()
        self._is_read = table.is_quiet = True
        for topic, series in self._series.items():
            event = self._event(topic, series)
            key = key_of(event)
            table.set(key, event)
            table.history.append((series.version, key, None, event))
            self._written[key] = series.micros
        table.subscribe(self._note_write)

    def _note_write(self, old: Object | None, new: Object | None) -> None:
        key = key_of(new or old or EMPTY)
        self._written.pop(key, None)
        if new is not None:
            self._written[key] = self._clock.micros

    def _expire(self) -> None:
        """Runs whenever the loop is idle, and not on a timer, which would keep a quiet cluster's clock running."""
        now = self._clock.micros
        if now < self._next_expiry:
            return
        self._count_notes()
        cutoff = now - LIFETIME_MICROS
        for topic in list(takewhile(lambda topic: self._series[topic].micros <= cutoff, self._series)):
            del self._series[topic]
            if not self._is_read:
                self._store.version += 1
        for key in list(takewhile(lambda key: self._written[key] <= cutoff, self._written)):
            self._store.remove(RESOURCE, key)
        oldest_report = next((series.micros for series in self._series.values()), now)
        self._next_expiry = min(oldest_report, next(iter(self._written.values()), now)) + LIFETIME_MICROS


@lru_cache(maxsize=256)
def _timestamp(start: datetime, micros: int) -> str:
    return format_time(start + timedelta(microseconds=micros))
