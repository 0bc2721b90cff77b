"""The states that each pod and node went through, as the action log tells them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from harness.api import Api
from harness.core.action import Action
from harness.model import pods
from harness.model.conditions import condition_of
from harness.model.nodes import is_cordoned
from harness.model.objects import Object, is_terminating
from harness.report.summary import why_pending

State = tuple[str, str]
"""One of a few words, each with its colour, and a detail for people."""

_WRITES = ("api.create", "api.update", "api.patch", "api.delete", "api.evict", "api.bind")
_ORDINARY_WAITS = ("ContainerCreating", "PodInitializing")


@dataclass(slots=True)
class Life:
    """The history of one pod or node. `end` is the index of the action that removed it, if one did."""

    latest: Object
    changes: list[tuple[int, State]] = field(default_factory=list)
    """Each with the index of the action that brought it about; -1 for the start."""
    end: int | None = None


def lives(api: Api, kind: str) -> list[Life]:
    """The life of every Pod, or of every Node, that the cluster has had."""
    state_of: Callable[[Object], State] = _pod_state if kind == "Pod" else _node_state
    found: dict[str, Life] = {}

    def see(obj: Object, index: int) -> Life:
        life = found.setdefault(obj.uid, Life(obj))
        life.latest = obj
        if not life.changes or life.changes[-1][1] != state_of(obj):
            life.changes.append((index, state_of(obj)))
        return life

    for action in api.runtime.log.entries:
        if action.kind == kind and action.point in _WRITES:
            if _is_stored(action.object) and action.object.uid not in found and action.point != "api.create":
                see(action.object, -1)  # It came with a fork.
            if (obj := _version_after(action)) is not None:
                see(obj, action.index).end = action.index
    for obj in api.objects(kind).values():
        last_change = found[obj.uid].changes[-1][0] if obj.uid in found else -1
        see(obj, last_change).end = None
    return list(found.values())


def _is_stored(value: object) -> bool:
    return isinstance(value, Object) and bool(value.get("metadata", {}).get("uid")) and "spec" in value


def _version_after(action: Action) -> Object | None:
    if action.failed:
        return None
    return next((value for value in (action.outcome, action.object) if _is_stored(value)), None)


def _pod_state(pod: Object) -> State:
    if pods.is_finished(pod):
        return pods.phase(pod).lower(), pod["status"].get("reason", "")
    if is_terminating(pod):
        return "terminating", (condition_of(pod, "DisruptionTarget") or {}).get("reason", "")
    if not pods.node_name(pod):
        return "unscheduled", why_pending(pod) if condition_of(pod, "PodScheduled") else ""
    status = pod.get("status", {})
    for container in (*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())):
        state = container.get("state", {})
        if state.get("terminated", {}).get("exitCode"):
            return "crashing", f"{container['name']} exited with {state['terminated']['exitCode']}"
        if "waiting" in state and state["waiting"].get("reason") not in _ORDINARY_WAITS:
            return "crashing", f"{container['name']}: {state['waiting'].get('reason')}"
    if pods.phase(pod) == "Pending":
        return "starting", ""
    return ("ready" if pods.is_ready(pod) else "unready"), ""


def _node_state(node: Object) -> State:
    ready = condition_of(node, "Ready")
    if ready is not None and ready["status"] != "True":
        return "down", ready.get("reason", "")
    return ("cordoned" if is_cordoned(node) else "up"), ""
