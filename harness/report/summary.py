"""The state of a cluster in a few lines, for a failed test's report."""

from collections.abc import Iterable

from harness.api import Api
from harness.api.access.permissions import describe_refusals
from harness.core.clock import format_duration
from harness.core.log import ActionLog
from harness.core.wording import abridged
from harness.model import pods
from harness.model.conditions import condition_of
from harness.model.objects import Object, full_name
from harness.model.pods import scheduler_name

LAST_ACTIONS = 15
LAST_NOTES = 20
MOST_PODS = 10
_MOST_NAMED = 3


def summary(api: Api) -> str:
    """The seed and the time, what RBAC refused, the latest actions, and why pods are Pending."""
    log = api.runtime.log
    parts = [log.circumstances[1:-1]]
    if refusals := describe_refusals(api):
        parts.append(refusals)
    if log.entries:
        latest = log.entries[-LAST_ACTIONS:]
        parts += [
            f"the last {len(latest)} of {len(log.entries)} actions:",
            log.table(("", action, "") for action in latest),
        ]
    if log.notes:
        parts += ["the programs' latest:", _notes(log)]
    if pending := [pod for pod in api.objects("Pod").values() if pods.phase(pod) == "Pending"]:
        parts += ["Pending pods:", _grouped((why_pending(pod), pod) for pod in pending)]
    if api.loop.has_work and not api.loop.was_cut_short:
        parts.append("work is still due: did the test forget cluster.settle()?")
    return "\n".join(parts)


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
    states = ((f"Pending: {why_pending(pod)}" if pods.phase(pod) == "Pending" else "Running", pod) for pod in waiting)
    return (
        f"These pods have not finished:\n{_grouped(states)}\n"
        'A container runs until it is stopped, unless it is scripted: cluster.image("*", runs_for="10m").'
    )


def why_pending(pod: Object) -> str:
    """The reason that the pod's own status gives."""
    if not pods.node_name(pod):
        scheduled = condition_of(pod, "PodScheduled")
        if scheduled is None:
            return f'the scheduler "{scheduler_name(pod)}" has not tried it'
        return str(scheduled.get("message") or scheduled.get("reason"))
    status = pod.get("status", {})
    for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        state = container.get("state", {})
        if waiting := state.get("waiting"):
            return ": ".join(
                filter(None, (f"container {container['name']}", waiting.get("reason"), waiting.get("message")))
            )
        if "running" in state and not container.get("started"):
            return f"container {container['name']} is still starting"
    return f"bound to {pods.node_name(pod)}, which has not started it"


def _grouped(states: Iterable[tuple[str, Object]]) -> str:
    """One line for each state, as the replicas of a workload mostly share one."""
    groups: dict[str, list[str]] = {}
    for state, pod in states:
        groups.setdefault(state, []).append(full_name(pod))
    lines = [f"  {abridged(names, _MOST_NAMED)}: {state}" for state, names in groups.items()]
    more = [f"  and {len(lines) - MOST_PODS} more reasons"] if len(lines) > MOST_PODS else []
    return "\n".join(lines[:MOST_PODS] + more)
