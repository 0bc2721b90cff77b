"""The state of a cluster in a few lines, for a failed test's report."""

from collections.abc import Iterable, Sequence

from harness.api import Api
from harness.api.access.permissions import describe_refusals
from harness.core.action import Action
from harness.core.clock import format_duration
from harness.core.log import ActionLog
from harness.core.wording import abridged
from harness.model import pods
from harness.model.objects import Object, full_name
from harness.report.redaction import Redactor
from harness.report.requests import WRITES, is_own, remark_on
from harness.report.states import obstacles, why_pending

LAST_REQUESTS = 12
LAST_REFUSALS = 5
LAST_ACTIONS = 8
LAST_NOTES = 20
MOST_PODS = 10
_MOST_NAMED = 3


def summary(api: Api) -> str:
    """The seed and the time, what the code under test asked and logged, why pods are Pending, and what others did."""
    log = api.runtime.log
    own = [action for action in log.entries.kept if is_own(api, action)]
    trimmed = f"the first {log.entries.dropped:,} actions are gone from the log" if log.entries.dropped else ""
    parts = [log.circumstances[1:-1], trimmed, describe_refusals(api), *_requests(api, own)]
    if log.notes:
        parts += ["the programs' latest:", _notes(log)]
    if pending := [pod for pod in api.objects("Pod").values() if pods.phase(pod) == "Pending"]:
        known = _obstacles(api)
        parts += ["Pending pods:", _grouped((why_pending(pod, known.get(pod.uid, "")), pod) for pod in pending)]
    others = [action for action in log.entries.kept if _tells_something(action) and not is_own(api, action)]
    if others:
        parts += ["the last writes and failures of the test and the cluster:", _table(api, others[-LAST_ACTIONS:])]
    if api.loop.has_work and not api.loop.was_cut_short:
        parts.append("work is still due: did the test forget cluster.settle()?")
    return Redactor(api)("\n".join(filter(None, parts)))


def _requests(api: Api, own: Sequence[Action]) -> list[str]:
    """Watches that reconnect and Events would crowd out the rest. An earlier refusal is shown once for its like."""
    telling = [action for action in own if action.failed or (action.point != "api.watch" and action.kind != "Event")]
    latest = (telling or own)[-LAST_REQUESTS:]
    if not latest:
        return []
    parts = [f"your code's last requests ({len(latest)} of {len(own)}):", _table(api, latest)]
    refused = {(action.point, action.describe()): action for action in telling[:-LAST_REQUESTS] if action.failed}
    if refused:
        earlier = sorted(refused.values(), key=lambda action: action.index)[-LAST_REFUSALS:]
        parts += ["refused before those:", _table(api, earlier)]
    return parts


def _tells_something(action: Action) -> bool:
    if action.failed:
        return action.point != "scheduler.post_filter"  # It only follows a failed filter.
    return action.point in WRITES


def _table(api: Api, actions: Sequence[Action]) -> str:
    effective = {cause.index for _, _, cause, _, _ in api.journal.changes if cause is not None}
    remarks = [remark_on(api, action, effective) for action in actions]
    rows = zip(actions, remarks, strict=True)
    return api.runtime.log.table(("", action, remark and f"({remark})") for action, remark in rows)


def _obstacles(api: Api) -> dict[str, str]:
    return obstacles((*api.journal.inherited_events, *api.journal.events))


def _notes(log: ActionLog) -> str:
    """Their log lines, starts and ends. The latest traceback is shown whole, however long ago it was."""
    notes = list(log.notes)
    shown = notes[-LAST_NOTES:]
    whole = next((note for note in reversed(notes) if "\n" in note.text), None)
    if whole is not None and not any(note is whole for note in shown):
        shown.insert(0, whole)
    lines = []
    for note in shown:
        text = note.text if note is whole else _first_and_last_line(note.text)
        event = "" if note.event == "log" else f"[{note.event}] "
        elapsed = format_duration((note.time - log.clock.start).total_seconds())
        lines.append(f"  +{elapsed}  {note.program}  {event}{text}".rstrip().replace("\n", "\n      "))
    return "\n".join(lines)


def _first_and_last_line(text: str) -> str:
    first, *others = text.split("\n")
    return f"{first} ... {others[-1]}" if others else first


def unfinished_pods(api: Api) -> str:
    """What code that never stops sleeping may be waiting for."""
    waiting = [pod for pod in api.objects("Pod").values() if not pods.is_finished(pod)]
    if not waiting:
        return "No pod is Running or Pending."
    known = _obstacles(api)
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
