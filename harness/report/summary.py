"""The state of a cluster in a few lines, for a failed test's report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Sequence

from harness.api import Api
from harness.api.access.permissions import describe_refusals
from harness.core.action import Action
from harness.core.clock import format_duration
from harness.core.log import ActionLog, Note
from harness.core.wording import abridged
from harness.model import pods
from harness.model.objects import Object, full_name
from harness.report.history import History
from harness.report.redaction import Redactor
from harness.report.requests import WRITES, is_own, remark_on
from harness.report.states import present_obstacles, why_pending
from harness.report.tracebacks import in_one_line, without_library_frames

LAST_REQUESTS = 12
LAST_REFUSALS = 5
LAST_ACTIONS = 8
LAST_FAULTS = 6
LAST_LOG_LINES = 12
LAST_PROGRAM_EVENTS = 8
_LONGEST_LOG_LINE = 240
MOST_PODS = 10
_MOST_NAMED = 3


def summary(api: Api) -> str:
    """The seed and the time, what the code under test asked and logged, why pods are Pending, and what others did."""
    log = api.runtime.log
    history = History(api)
    redact = Redactor(api)
    own = [action for action in log.entries.kept if is_own(api, action)]
    trimmed = f"the first {log.entries.dropped:,} actions are gone from the log" if log.entries.dropped else ""
    parts = [log.circumstances[1:-1], trimmed, describe_refusals(api), *_requests(api, own, history.effective)]
    if faults := _faults(api, history):
        parts += ["the latest faults:", *faults]
    if pending := [pod for pod in api.objects("Pod").values() if pods.phase(pod) == "Pending"]:
        known = present_obstacles(api)
        parts += ["Pending pods:", _grouped((why_pending(pod, known.get(pod.uid, "")), pod) for pod in pending)]
    if notes := _notes(log, redact):
        parts += ["the programs' latest:", *notes]
    others = [action for action in log.entries.kept if _tells_something(action) and not is_own(api, action)]
    if others:
        table = _table(api, _without_retries(others)[-LAST_ACTIONS:], history.effective)
        parts += ["the last writes and failures of the test and the cluster:", table]
    if api.loop.has_work and not api.loop.was_cut_short:
        parts.append("work is still due: did the test forget cluster.settle()?")
    return redact("\n".join(filter(None, parts)))


def _requests(api: Api, own: Sequence[Action], effective: Container[int]) -> list[str]:
    """Watches that reconnect and Events would crowd out the rest. An earlier refusal is shown once for its like."""
    telling = [action for action in own if action.failed or (action.point != "api.watch" and action.kind != "Event")]
    latest = (telling or own)[-LAST_REQUESTS:]
    if not latest:
        return []
    parts = [f"your code's last requests ({len(latest)} of {len(own)}):", _table(api, latest, effective)]
    refused = {(action.point, action.describe()): action for action in telling[:-LAST_REQUESTS] if action.failed}
    if refused:
        earlier = sorted(refused.values(), key=lambda action: action.index)[-LAST_REFUSALS:]
        parts += ["refused before those:", _table(api, earlier, effective)]
    return parts


def _tells_something(action: Action) -> bool:
    if action.failed:
        return action.point != "scheduler.post_filter"  # It only follows a failed filter.
    return action.point in WRITES


def _without_retries(actions: Sequence[Action]) -> list[Action]:
    """Of the failures that say the same, the last. A controller retries for as long as the clock runs."""
    latest = {
        (action.point, action.actor, action.kind, str(action.outcome)) if action.failed else action.index: action
        for action in actions
    }
    return sorted(latest.values(), key=lambda action: action.index)


def _table(api: Api, actions: Sequence[Action], effective: Container[int]) -> str:
    remarks = [remark_on(api, action, effective) for action in actions]
    rows = zip(actions, remarks, strict=True)
    return api.runtime.log.table(("", action, remark and f"({remark})") for action, remark in rows)


def _faults(api: Api, history: History) -> list[str]:
    """Those that are not shown among the requests of the user's code, or the notes of its programs."""
    lines: dict[str, None] = {}
    for mark in history.marks:
        entry = mark.row and mark.row.entry
        is_shown = is_own(api, entry) if isinstance(entry, Action) else isinstance(entry, Note) and entry.program
        if mark.type == "struck" or (mark.type == "fault" and not is_shown):
            lines[f"  +{format_duration(history.time_of(mark.place))}  {mark.text}"] = None
    return list(lines)[-LAST_FAULTS:]


def _notes(log: ActionLog, redact: Redactor) -> list[str]:
    """Log lines don't crowd out starts and ends, and the latest traceback is shown however long ago it was.

    A log line that repeats, as a timer's does, is shown once, at its last time.
    """
    notes = [note for note in log.notes if note.program and note.event != "fault"]
    logged = [note for note in notes if note.event == "log"]
    counts = Counter((note.program, note.text) for note in logged)
    latest = {(note.program, note.text): note for note in logged}
    logged = [note for note in logged if latest[note.program, note.text] is note]
    events = [note for note in notes if note.event != "log"]
    whole = next((note for note in reversed(notes) if "\n" in note.text.strip()), None)
    shown = {id(note) for note in (*logged[-LAST_LOG_LINES:], *events[-LAST_PROGRAM_EVENTS:], whole)}
    lines = []
    for note in notes:
        if id(note) in shown:
            text = redact(note.text).strip()  # Before it is cut, as half of a secret would not be known for one.
            text = without_library_frames(text) if note is whole else in_one_line(text)
            first, *others = map(_cut, text.split("\n"))
            event = "" if note.event == "log" else f"[{note.event}] "
            if note.event == "log" and (count := counts[note.program, note.text]) > 1:
                first += f" ({count} times)"
            elapsed = format_duration((note.time - log.clock.start).total_seconds())
            lines.append(f"  +{elapsed}  {note.program}  {event}{first}".rstrip())
            lines += [f"      {line}" for line in others if line]
    return lines


def _cut(line: str) -> str:
    return f"{line[:_LONGEST_LOG_LINE]}..." if len(line) > _LONGEST_LOG_LINE else line


def unfinished_pods(api: Api) -> str:
    """What code that never stops sleeping may be waiting for."""
    waiting = [pod for pod in api.objects("Pod").values() if not pods.is_finished(pod)]
    if not waiting:
        return "No pod is Running or Pending."
    known = present_obstacles(api)
    states = (
        (f"Pending: {why_pending(pod, known.get(pod.uid, ''))}" if pods.phase(pod) == "Pending" else "Running", pod)
        for pod in waiting
    )
    return (
        f"These pods have not finished:\n{_grouped(states)}\n"
        'A container runs until it is stopped, unless it is scripted: cluster.image("*", runs_for="10m").'
    )


def _grouped(states: Iterable[tuple[str, Object]]) -> str:
    """One line for each state, as the replicas of a workload mostly share one."""
    groups: dict[str, list[str]] = {}
    for state, pod in states:
        groups.setdefault(state, []).append(full_name(pod))
    lines = [f"  {abridged(names, _MOST_NAMED)}: {state}" for state, names in groups.items()]
    more = [f"  and {len(lines) - MOST_PODS} more reasons"] if len(lines) > MOST_PODS else []
    return "\n".join(lines[:MOST_PODS] + more)
