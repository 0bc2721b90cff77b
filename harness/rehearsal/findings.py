"""Why pods are blocked or Pending and workloads are short, read from the cluster as a change has left it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from harness.api import Api
from harness.api.indexers import by_node
from harness.core.wording import abridged
from harness.dumps.workloads import Workload, workload_of
from harness.model import pods
from harness.model.conditions import holds
from harness.model.frozen import EMPTY
from harness.model.objects import Object, controller_of, full_name, is_terminating
from harness.model.taints import taints_of
from harness.rehearsal.availability import Course
from harness.rehearsal.outcome import Blocked, Impact, Pending
from harness.report.states import present_obstacles, why_pending

_MOST_NAMED = 3


def movable_pods(api: Api, nodes: Iterable[str]) -> list[Object]:
    """The unfinished pods on these nodes that could run on others."""
    on_node = api.index("Pod", by_node)
    found = (pod for node in nodes for pod in on_node[node])
    return [pod for pod in found if not pods.is_finished(pod) and not pods.belongs_to_node(pod)]


def blocked_on(api: Api, node: str) -> list[Blocked]:
    """What is left on a node whose drain has just given up."""
    blocked = []
    for pod in movable_pods(api, [node]):
        budgets = () if is_terminating(pod) else api.budgets_of(pod)
        blocked.append(Blocked(list(map(full_name, budgets)), _obstacle(pod, budgets), [full_name(pod)], [node]))
    return blocked


def merged(entries: Iterable[Blocked]) -> list[Blocked]:
    """One entry for each reason."""
    by_reason: dict[str, Blocked] = {}
    for entry in entries:
        known = by_reason.setdefault(entry.reason, Blocked(entry.budgets, entry.reason, [], []))
        known.pods.extend(entry.pods)
        known.nodes.extend([node for node in entry.nodes if node not in known.nodes])
    return list(by_reason.values())


def _obstacle(pod: Object, budgets: Sequence[Object]) -> str:
    if not budgets:
        return "still terminating" if is_terminating(pod) else "arrived while the node was being drained"
    if len(budgets) > 1:
        return f"the budgets {' and '.join(map(full_name, budgets))} overlap, so every eviction is refused"
    status = budgets[0].get("status") or EMPTY
    health = f"needs {status.get('desiredHealthy', 0)} healthy and has {status.get('currentHealthy', 0)}"
    return f"the budget {full_name(budgets[0])} {health}"


def pending_pods(api: Api) -> list[Object]:
    return [pod for pod in api.objects("Pod").values() if pods.phase(pod) == "Pending" and not is_terminating(pod)]


def grouped(api: Api, pending: Iterable[Object]) -> list[Pending]:
    """By workload and reason."""
    names: dict[tuple[Workload, str], list[str]] = {}
    known = present_obstacles(api)
    for pod in pending:
        reason = why_pending(pod, known.get(pod.uid, ""))
        reason = reason.partition(" preemption: ")[0].removesuffix(" no new claims to deallocate,")
        names.setdefault((workload_of(api, pod), reason), []).append(full_name(pod))
    return [Pending(*workload, reason, members) for (workload, reason), members in sorted(names.items())]


def impacts(api: Api, courses: Sequence[Course], failed: Collection[str]) -> list[Impact]:
    """The worst first."""
    short: dict[Workload, list[Object]] = {each.workload: [] for each in courses if each.after < each.wanted}
    if short:
        for pod in api.objects("Pod").values():
            if not pods.is_finished(pod) and (workload := workload_of(api, pod)) in short:
                short[workload].append(pod)
    causes = {workload: _why_short(api, workload, own, failed) for workload, own in short.items()}
    causes |= {workload: "its pods are refused" for workload in refusals(api) if workload in short}
    found = [_impact(each, causes.get(each.workload)) for each in courses]
    return sorted(found, key=lambda each: (each.cause is None, -each.down_seconds, -each.degraded_seconds))


def _impact(course: Course, cause: str | None) -> Impact:
    return Impact(
        kind=course.workload.kind,
        workload=course.workload.name,
        before=course.before,
        least=course.least,
        after=course.after,
        wanted=course.wanted,
        down_seconds=course.down_seconds,
        degraded_seconds=course.degraded_seconds,
        cause=cause,
    )


def refusals(api: Api) -> dict[Workload, str]:
    """The latest reason for each workload that lacks pods because they were refused, as by a quota or Pod Security."""
    reasons = {}
    for event in api.list("Event", fields="reason=FailedCreate"):
        subject = event["involvedObject"]
        owner = api.find(subject["kind"], subject["name"], event.namespace)
        if owner is not None and _lacks_pods(owner):
            top = controller_of(owner) or subject
            reason = str(event.get("message")).rpartition(" is forbidden: ")[2]
            reasons[Workload(top["kind"], f"{event.namespace}/{top['name']}")] = reason
    return reasons


def _lacks_pods(owner: Object) -> bool:
    status = owner.get("status") or EMPTY
    if owner.kind == "DaemonSet":
        return bool(status.get("currentNumberScheduled", 0) < status.get("desiredNumberScheduled", 0))
    if owner.kind == "Job":
        return not status.get("active") and not status.get("completionTime")
    return bool(status.get("replicas", 0) < owner["spec"].get("replicas", 0))


def _why_short(api: Api, workload: Workload, own: Sequence[Object], failed: Collection[str]) -> str:
    lost = [pod for pod in own if pods.node_name(pod) in failed]
    if workload.kind == "Pod" and (lost or not own):
        return "it has no controller, so nothing replaces it"
    if workload.kind == "StatefulSet" and (stuck := [pod.name for pod in lost if is_terminating(pod)]):
        until = "until the node returns, is deleted or is tainted out-of-service"
        return f"no replacement for {abridged(stuck, _MOST_NAMED)} {until}"
    if waiting := [pod for pod in own if pods.phase(pod) == "Pending" and not is_terminating(pod)]:
        return f"Pending: {abridged([pod.name for pod in waiting], _MOST_NAMED)}"
    if kept := [pod for pod in lost if not is_terminating(pod)]:
        return why_not_evicted(api, kept)
    return "its pods are not ready" if own else "its controller has made no pod"


def why_not_evicted(api: Api, kept: Sequence[Object]) -> str:
    """Of pods that are still on failed nodes."""
    nodes = sorted({pods.node_name(pod) for pod in kept})
    if unnoticed := [name for name in nodes if holds(api.get("Node", name), "Ready")]:
        return f"--watch ends before Kubernetes notices that {abridged(unnoticed, _MOST_NAMED)} went silent"
    untainted = [
        name for name in nodes if all(each["effect"] != "NoExecute" for each in taints_of(api.get("Node", name)))
    ]
    if untainted:
        rule = "it slows down or stops when most of a zone, or the whole cluster, is down"
        return f"the node controller has not begun to evict from {abridged(untainted, _MOST_NAMED)}; {rule}"
    return f"the pods still tolerate that {abridged(nodes, _MOST_NAMED)} can't be reached"
