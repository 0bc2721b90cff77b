"""`History`: all that is known of a run, in one order.

States, diffs and evictions come from the store's journal, and never from requests, which may have been dry runs or
have taken effect although they failed. The journal, the actions, the programs' notes and the rest are merged by time,
and a *place* is a number in that one sequence. -1 is before its start.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import itemgetter
from typing import Any, NamedTuple

from harness.api import Api
from harness.api.journal import Entry, ReportedEvent
from harness.core.action import Action
from harness.core.clock import MICROS
from harness.core.errors import Failure
from harness.core.log import Incident, Note
from harness.core.log import Mark as Step
from harness.model.conditions import condition_of
from harness.model.frozen import dig
from harness.model.heartbeats import is_silent
from harness.model.objects import Object, full_name
from harness.report.states import OBSTACLES, is_core, obstacles, state_of
from harness.report.subjects import Change, Subject

_PROGRAM_STATES = {"start": "running", "stop": "terminating", "kill": "stopped", "exit": "stopped", "crash": "crashing"}
_Name = tuple[str | None, str | None, str | None]
"""A kind, a namespace and a name."""
_Moment = tuple[tuple[float, int, int], Callable[[int, Any], None], Any]
"""Its time, position and rank among the like; the method that takes it; and the thing itself."""


@dataclass(slots=True)
class Row:
    """A line of the page's list."""

    place: int
    entry: Action | Note | Incident | Step
    subject: Subject | None = None


class Mark(NamedTuple):
    """A symbol on the chart, and the row that tells of it, if one does."""

    type: str
    place: int
    text: str
    subject: Subject | None
    row: Row | None = None


class History:
    """The rows, subjects and marks of one cluster."""

    def __init__(self, api: Api) -> None:
        self.rows: list[Row] = []
        self.marks: list[Mark] = []
        self.objects: dict[str, Subject] = {}
        """By uid."""
        self.programs: dict[str, Subject] = {}
        self.instants: list[tuple[int, float]] = []
        """The first place of each instant, and its time in seconds."""
        self.row_of: dict[int, Row] = {}
        """By the index of its action."""
        self.effective: set[int] = set()
        """The indexes of the actions that changed something."""
        self._api = api
        self._named: dict[_Name, Subject] = {}
        self._too_early: dict[_Name, list[Row]] = {}
        """Requests about objects that did not exist, which belong to the story of the next one of that name."""
        self._cuts: set[tuple[str, str]] = set()
        """Each program that is disconnected, and by whom."""
        moments = sorted(self._moments(), key=itemgetter(0))
        is_cut = api.journal.is_full
        self._inherit(next(i for i, each in enumerate(moments) if each[1] == self._take_change) if is_cut else -1)
        for place, ((time, _, _), take, thing) in enumerate(moments):
            if not self.instants or self.instants[-1][1] != time:
                self.instants.append((place, time))
            take(place, thing)

    def time_of(self, place: int) -> float:
        """In seconds."""
        return self.instants[bisect_right(self.instants, place, key=itemgetter(0)) - 1][1]

    def _moments(self) -> Iterator[_Moment]:
        """A position is the length that the log had, so whatever has one comes before the action of that index."""
        log, journal = self._api.runtime.log, self._api.journal

        def seconds(time: datetime) -> float:
            return (time - log.clock.start).total_seconds()

        yield from (((entry[1] / MICROS, entry[0], 0), self._take_change, entry) for entry in journal.changes)
        yield from (((event[1] / MICROS, event[0], 1), self._take_event, event) for event in journal.events)
        yield from (((seconds(note.time), note.position, 2), self._take_note, note) for note in log.notes)
        yield from (((seconds(step.time), step.position, 3), self._take_step, step) for step in log.marks)
        yield from (((seconds(each.time), each.position, 4), self._take_incident, each) for each in log.incidents)
        yield from (((seconds(action.time), action.index, 5), self._take_action, action) for action in log.entries.kept)

    def _inherit(self, place: int) -> None:
        """Begin the stories of the objects that were there before the journal's first entry."""
        journal = self._api.journal
        first_versions: dict[str, Object | None] = {}
        for _, _, _, old, new in journal.changes:
            first_versions.setdefault(_either(old, new).uid, old)
        if journal.forked_at is not None or journal.is_full:
            for obj in self._api.stored_objects():
                if "kubernetes.io/bootstrapping" not in obj.labels:
                    first_versions.setdefault(obj.uid, obj)
        known_obstacles = obstacles(journal.inherited_events)
        for version in first_versions.values():
            if version is not None and not is_core(version, "Event"):
                subject = self._begin(version)
                subject.was_inherited = True
                subject.obstacle = known_obstacles.get(version.uid, "")
                subject.enter(place, state_of(version, subject.obstacle))

    def _begin(self, obj: Object) -> Subject:
        subject = self.objects[obj.uid] = self._named[name_of(obj)] = Subject(full_name(obj), obj)
        for row in self._too_early.pop(name_of(obj), ()):
            row.subject = subject
        return subject

    def _add_row(self, place: int, entry: Action | Note | Incident | Step, subject: Subject | None) -> Row:
        self.rows.append(Row(place, entry, subject))
        return self.rows[-1]

    def _take_change(self, place: int, entry: Entry) -> None:
        position, micros, cause, old, new = entry
        obj = _either(old, new)
        if is_core(obj, "Event"):
            if cause is not None and cause.kind == "Event":  # Components' Events are known from their reports.
                self.effective.add(cause.index)
                self._take_written_event(place, cause, new)
            return
        if cause is not None:
            self.effective.add(cause.index)
        subject = self.objects.get(obj.uid) or self._begin(obj)
        subject.changes.append(Change(place, cause, old, new))
        subject.latest = obj
        if new is None:
            subject.end = place
            self._named.pop(name_of(obj), None)
            return
        subject.end = None
        subject.enter(place, state_of(new, subject.obstacle))
        row = self.row_of.get(cause.index) if cause else None
        if is_core(new, "Pod") and old is not None and (why := _eviction(new)) and not _eviction(old):
            self.marks.append(Mark("eviction", place, f"{subject.name} was evicted: {why}", subject, row))
        elif new.kind == "Lease" and is_silent(new) and not is_silent(old):
            node = self._named.get(("Node", None, new.name))
            if node is not None:
                time = self._api.clock.start + timedelta(microseconds=micros)
                self._take_incident(place, Incident(position, time, node.latest, "went silent"))

    def _take_written_event(self, place: int, cause: Action, event: Object | None) -> None:
        if event is not None:
            about = event.get("involvedObject", {})
            name = (about.get("kind"), about.get("namespace") or None, about.get("name"))
            if subject := self.objects.get(about.get("uid", "")) or self._named.get(name):
                type_, reason, message = (event.get(key, "") for key in ("type", "reason", "message"))
                subject.add_event(place, cause.program or cause.actor, type_, reason, message)

    def _take_event(self, place: int, event: ReportedEvent) -> None:
        _, _, source, about, type_, reason, message = event
        subject = self.objects.get(about.uid) or self._named.get(name_of(about))
        if subject is not None and subject.latest is not None:
            subject.add_event(place, source, type_, reason, message)
            if reason in OBSTACLES and subject.end is None:
                subject.obstacle = message
                subject.enter(place, state_of(subject.latest, message))

    def _take_note(self, place: int, note: Note) -> None:
        program = self.programs.setdefault(note.program, Subject(note.program)) if note.program else None
        row = self._add_row(place, note, program)
        if note.event == "fault":
            self.marks.append(Mark("struck", place, note.text, program, row))
        elif _is_fault(note):
            text = " ".join(filter(None, (note.program, note.event, note.text.partition("\n")[0])))
            self.marks.append(Mark("fault", place, text, program, row))
        if program is not None:
            self._follow_program(place, program, note)

    def _follow_program(self, place: int, program: Subject, note: Note) -> None:
        state = _PROGRAM_STATES.get(note.event) or (program.states[-1][1][0] if program.states else "running")
        if note.event == "disconnect":
            self._cuts.add((program.name, note.text))
        elif note.event == "reconnect":
            self._cuts.discard((program.name, note.text))
        if state in ("running", "disconnected"):
            state = "disconnected" if any(name == program.name for name, _ in self._cuts) else "running"
        program.enter(place, (state, ""))

    def _take_step(self, place: int, step: Step) -> None:
        self.marks.append(Mark("step", place, step.title, None, self._add_row(place, step, None)))

    def _take_incident(self, place: int, incident: Incident) -> None:
        row = self._add_row(place, incident, self.objects.get(incident.about.uid))
        self.marks.append(Mark("fault", place, f"{full_name(incident.about)} {incident.text}", row.subject, row))

    def _take_action(self, place: int, action: Action) -> None:
        name = (action.kind, action.namespace, action.name)
        uid = dig(action.object, ("metadata", "uid")) if action.point != "api.create" else None
        subject = (self.objects.get(uid) if isinstance(uid, str) else None) or self._named.get(name)
        row = self.row_of[action.index] = self._add_row(place, action, subject)
        if subject is None and action.name:
            self._too_early.setdefault(name, []).append(row)
        if not action.failed:
            return
        text = f"{action.point} {action.describe()}"
        if self._is_scripted(action):
            self.marks.append(Mark("fault", place, text, subject, row))
        elif action.point == "api.evict" and not action.dry_run:
            self.marks.append(Mark("refusal", place, text, subject, row))

    def _is_scripted(self, action: Action) -> bool:
        """A sweep's faults have marks of their own."""
        if not action.plugin or action.plugin == "fault-sweep":
            return False
        is_reactor = action.plugin.startswith("reactor-")
        is_installed = any(chain.name == action.plugin for chain in self._api.reactors.chains)
        return is_reactor or is_installed or isinstance(action.outcome, Failure)


def name_of(obj: Object) -> _Name:
    """As an action about the object has it."""
    return obj.kind, obj.namespace or None, obj.name


def _is_fault(note: Note) -> bool:
    """A lag of no length ends one, and a disconnection that names its cause is a sweep's, which has its own mark."""
    if note.event == "lag":
        return not note.text.startswith("0s")
    return not note.text if note.event == "disconnect" else note.event in ("kill", "crash", "outage")


def _either(old: Object | None, new: Object | None) -> Object:
    obj = new or old
    assert obj is not None
    return obj


def _eviction(pod: Object) -> str:
    """Who or what has evicted a pod, if anything has."""
    if dig(pod, ("status", "reason")) == "Evicted":
        return str(pod["status"].get("message", "")).strip() or "by its node"
    target = condition_of(pod, "DisruptionTarget")
    return str(target.get("message") or target.get("reason", "")) if target and target["status"] == "True" else ""
