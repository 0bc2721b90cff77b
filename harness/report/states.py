"""The state that an object is in, in one word that has its colour on the page, and why a pod waits."""

from __future__ import annotations

from collections.abc import Iterable

from harness.api import Api
from harness.api.journal import ReportedEvent
from harness.model import pods
from harness.model.conditions import condition_of
from harness.model.frozen import Json
from harness.model.nodes import is_cordoned
from harness.model.objects import Object, is_terminating

State = tuple[str, str]
"""The word, and a detail for people."""

OBSTACLES = ("FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox")
"""The reasons of the Events that say what keeps a pod from starting, where its status does not."""
_ORDINARY_WAITS = ("ContainerCreating", "PodInitializing")


def obstacles(events: Iterable[ReportedEvent]) -> dict[str, str]:
    """The latest obstacle of each pod, by its uid."""
    return {about.uid: message for _, _, _, about, _, reason, message in events if reason in OBSTACLES}


def present_obstacles(api: Api) -> dict[str, str]:
    """With those that a fork's pods met before it was made."""
    return obstacles((*api.journal.inherited_events, *api.journal.events))


def state_of(obj: Object, obstacle: str = "") -> State:
    if is_core(obj, "Pod"):
        return _pod_state(obj, obstacle)
    if is_core(obj, "Node"):
        return _node_state(obj)
    if is_terminating(obj):
        finalizers = ", ".join(obj["metadata"].get("finalizers") or ())
        return "terminating", finalizers and f"held by {finalizers}"
    return "present", ""


def is_core(obj: Object, kind: str) -> bool:
    """A custom kind may have the same name."""
    return obj.kind == kind and obj["apiVersion"] == "v1"


def why_pending(pod: Object, obstacle: str = "") -> str:
    """The reason that the pod's status gives, or else its obstacle."""
    if not pods.node_name(pod):
        scheduled = condition_of(pod, "PodScheduled")
        if scheduled is None:
            return f'the scheduler "{pods.scheduler_name(pod)}" has not tried it'
        return str(scheduled.get("message") or scheduled.get("reason"))
    if obstacle and _awaits_sandbox(pod):
        return obstacle
    for container in _containers(pod):
        state = container.get("state", {})
        if state.get("waiting"):
            return _wait_of(container)
        if "running" in state and not container.get("started"):
            return f"container {container['name']} is still starting"
    return f"bound to {pods.node_name(pod)}, which has not started it"


def _containers(pod: Object) -> list[Json]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def _wait_of(container: Json) -> str:
    waiting = container["state"]["waiting"]
    return ": ".join(filter(None, (f"container {container['name']}", waiting.get("reason"), waiting.get("message"))))


def _awaits_sandbox(pod: Object) -> bool:
    sandbox = condition_of(pod, "PodReadyToStartContainers")
    return sandbox is None or sandbox["status"] != "True"


def _pod_state(pod: Object, obstacle: str) -> State:
    if pods.is_finished(pod):
        return pods.phase(pod).lower(), pod["status"].get("reason", "")
    if is_terminating(pod):
        return "terminating", (condition_of(pod, "DisruptionTarget") or {}).get("reason", "")
    if not pods.node_name(pod):
        return "unscheduled", why_pending(pod) if condition_of(pod, "PodScheduled") else ""
    for container in _containers(pod):
        state = container.get("state", {})
        if state.get("terminated", {}).get("exitCode"):
            return "crashing", f"{container['name']} exited with {state['terminated']['exitCode']}"
        if "waiting" in state and (reason := state["waiting"].get("reason")) not in _ORDINARY_WAITS:
            if reason == "CrashLoopBackOff":
                return "crashing", f"{container['name']}: {reason}"
            return "waiting", _wait_of(container)
    if pods.phase(pod) == "Pending":
        return ("waiting", obstacle) if obstacle and _awaits_sandbox(pod) else ("starting", "")
    return ("ready" if pods.is_ready(pod) else "unready"), ""


def _node_state(node: Object) -> State:
    ready = condition_of(node, "Ready")
    if ready is not None and ready["status"] != "True":
        return "down", ready.get("reason", "")
    return ("cordoned" if is_cordoned(node) else "up"), ""
