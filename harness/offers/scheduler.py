"""The engine as a cluster's second scheduler, for the pods with `schedulerName: offers`.

The pool mirrors every node and every pod that has one, whoever bound it. The other scheduler learns of our bindings
from the store, and we learn from its handle of the pods that it has given a node but not bound yet, and of those for
which it is making room.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from harness.api import Api
from harness.core.workqueue import WorkQueue
from harness.model.conditions import condition_of, conditions_of, with_condition
from harness.model.frozen import EMPTY, replace
from harness.model.objects import Key, Object, full_name, key_of
from harness.model.pods import is_active, is_finished, node_name, nominated_node
from harness.offers import reading
from harness.offers.config import Config
from harness.offers.dispatcher import Dispatcher
from harness.offers.explain import explain
from harness.offers.pool import HostPool
from harness.offers.settings import CONFIG_MAP, config_of
from harness.offers.steps import ACTOR
from harness.offers.tasks import Task
from harness.scheduler import Decision, Handle


class Offers:
    """The component. It can `explain` at once, and builds the engine at the first pod that asks for it."""

    def start(self, api: Api, *, handle: Handle) -> None:
        self._handle = handle
        self._has_engine = False
        api.watch("Pod", self._on_pod)

    def fork(self) -> Offers:
        return Offers()

    def explain(self, pod: Object) -> Decision:
        return explain(self._handle, pod)

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        if not self._has_engine and new is not None and reading.is_ours(new):
            self._has_engine = True
            self._handle.api.call_soon(partial(OffersScheduler, self._handle))


class OffersScheduler:
    """Mirrors the cluster in the engine, and turns what the engine decides into bindings and conditions."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._api: Api = handle.api.acting_as(ACTOR)
        self._pods = self._api.objects("Pod")
        self._nodes = self._api.objects("Node")
        self._pool = HostPool(self._api.runtime, Config())
        self._dispatcher = Dispatcher(
            self._api.runtime, self._pool, self._bind, self._on_failure, before_cycle=self._count_expected_pods
        )
        self._expected: dict[str, str] = {}
        """The node of each pod that the other scheduler has assumed or nominated, by its id in the pool."""
        self._failures: dict[Key, tuple[str, str, str]] = {}
        """What is yet to be reported on a pod: its uid, a reason and a message."""
        self._reports = WorkQueue(self._api.loop, self._report)
        handle.on_release.append(self._dispatcher.hosts_changed)
        self._api.watch("ConfigMap", self._on_config_map)
        self._api.watch("Node", self._on_node)
        self._api.watch("Pod", self._on_pod)

    def _on_config_map(self, old: Object | None, new: Object | None) -> None:
        if key_of(new or old or EMPTY) != CONFIG_MAP:
            return
        self._pool.config = Config()
        if new is not None:
            try:
                self._pool.config = config_of(new)
            except ValueError as error:
                self._warn(new, "InvalidConfiguration", f"the default settings apply: {error}")
        self._dispatcher.hosts_changed()

    def _on_node(self, old: Object | None, new: Object | None) -> None:
        if new is None:
            self._pool.remove_host(key_of(old or EMPTY)[1])
            return
        host, problem = reading.host_of(new)
        if problem and (old is None or old.annotations != new.annotations):
            self._warn(new, "InvalidAnnotation", f"the node offers no ports and no revocable cpu: {problem}")
        if old is None or old.get("spec") != new.get("spec") or host != self._pool.hosts[new.name]:
            self._pool.put_host(host)

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        was = old if old is not None and _takes_room(old) else None
        now = new if new is not None and _takes_room(new) else None
        if was is not None and (now is None or (now.uid, node_name(now)) != (was.uid, node_name(was))):
            self._pool.vacate(node_name(was), was.uid)
        if now is not None and (was is None or _inputs(was) != _inputs(now)):
            self._pool.occupy(node_name(now), reading.resident_of(now))
        if old is not None and (nomination := _nomination(old)) and (new is None or _nomination(new) != nomination):
            self._dispatcher.hosts_changed()
        waits = new is not None and _is_waiting(new)
        if old is not None and (new is None or not waits or new.uid != old.uid):
            self._dispatcher.withdraw(old.uid)
        if new is not None and waits:
            self._submit(new, is_edited=old is None or not _is_waiting(old) or _inputs(old) != _inputs(new))

    def _submit(self, pod: Object, *, is_edited: bool) -> None:
        known = self._dispatcher.pending.get(pod.uid)
        if known is not None:
            known.pod = pod
        if not is_edited:
            return
        try:
            task = reading.task_of(pod, self._nodes)
        except ValueError as error:
            self._dispatcher.withdraw(pod.uid)
            self._note_failure(pod, "SchedulerError", str(error))
            return
        if known is None or _demands(known) != _demands(task):
            self._dispatcher.withdraw(pod.uid)
            self._dispatcher.submit(task)
            for name in reading.ignored_fields(pod):
                message = f"the offers scheduler ignores {name}, as in the pod {full_name(pod)}"
                self._api.call_soon(partial(self._api.warn_once, f"offers/{name}", message))

    def _count_expected_pods(self) -> None:
        pods = {f"expected/{pod.uid}": pod for pod in reading.expected_pods(self._handle)}
        for id_, node in self._expected.items():
            if id_ not in pods or pods[id_].node_name != node:
                self._pool.vacate(node, id_)
        self._expected = {id_: pod.node_name for id_, pod in pods.items()}
        for id_, pod in pods.items():
            self._pool.occupy(pod.node_name, reading.resident_of(pod.object, id_))

    def _bind(self, task: Task, hostname: str, ports: Sequence[int]) -> None:
        """The ports are part of the binding, so there is no moment at which a pod has one without the other."""
        pod = _pod_of(task)
        writes_ports = ports or reading.ASSIGNED_PORTS in pod.annotations  # A copied manifest may bring stale ones.
        annotations = {reading.ASSIGNED_PORTS: ",".join(map(str, ports))} if writes_ports else {}
        self._api.bind(pod, hostname, annotations=annotations)
        self._api.event(pod, "Normal", "Scheduled", f"Successfully assigned {full_name(pod)} to {hostname}")

    def _on_failure(self, task: Task, has_timed_out: bool) -> None:
        reason = "Unschedulable" if has_timed_out else "SchedulerError"
        self._note_failure(_pod_of(task), reason, task.placement_failure)

    def _note_failure(self, pod: Object, reason: str, message: str) -> None:
        self._failures[key_of(pod)] = pod.uid, reason, message
        self._reports.add(key_of(pod))

    def _report(self, key: Key) -> None:
        if key not in self._failures:
            return
        pod = self._pods.get(key)
        uid, reason, message = self._failures[key]
        if pod is not None and pod.uid == uid and _is_waiting(pod):
            condition = {"type": "PodScheduled", "status": "False", "reason": reason, "message": message}
            if not condition.items() <= (condition_of(pod, "PodScheduled") or EMPTY).items():
                conditions = with_condition(conditions_of(pod), condition, self._api.clock.timestamp)
                self._api.set_status(pod, replace(pod.get("status", EMPTY), conditions=conditions))
            self._api.event(pod, "Warning", "FailedScheduling", message)
        del self._failures[key]

    def _warn(self, about: Object, reason: str, message: str) -> None:
        self._api.call_soon(partial(self._api.event, about, "Warning", reason, message))


def _takes_room(pod: Object) -> bool:
    return bool(node_name(pod)) and not is_finished(pod)


def _nomination(pod: Object) -> tuple[object, ...] | None:
    """What decides the room that is held for a pod, if any is."""
    node = nominated_node(pod)
    return (node, *_inputs(pod)) if node and not node_name(pod) and not is_finished(pod) else None


def _is_waiting(pod: Object) -> bool:
    return reading.is_ours(pod) and not node_name(pod) and is_active(pod) and "schedulingGates" not in pod["spec"]


def _inputs(pod: Object) -> tuple[object, ...]:
    """All that a task or a resident is made from."""
    return pod.uid, pod["spec"], pod.labels, pod.annotations


def _demands(task: Task) -> tuple[object, ...]:
    return task.needs, task.type, task.labels, task.preferred_host


def _pod_of(task: Task) -> Object:
    assert task.pod is not None
    return task.pod
