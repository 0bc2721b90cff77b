"""`Agents`: the component that watches the cluster for all its nodes, and hands each change to the agent it concerns.

A node gets its agent, and a loaded pod its worker, only when something happens to them, so that a cluster of
thousands of idle nodes costs nothing. Watch handlers only queue work: a pod's key, or a task for a node.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Self, Unpack

from harness.agent.host.dependencies import Dependencies
from harness.agent.host.machine import Machine
from harness.agent.host.sources import PodKey, Sources
from harness.agent.moments import SECOND
from harness.agent.nodes.agent import NodeAgent
from harness.agent.nodes.loaded import LoadedPods
from harness.agent.nodes.registration import KUBELET_PORT, Registration
from harness.agent.pods import adoption
from harness.agent.pods.container import Container
from harness.agent.pods.logs import RunLog, logged_run
from harness.agent.pods.worker import PodWorker
from harness.agent.runtime.images import UNSCRIPTED, ImageOptions
from harness.agent.runtime.interface import ExecOutput
from harness.api import Api
from harness.core.errors import ApiError
from harness.core.workqueue import Backoff, WorkQueue
from harness.model import pods
from harness.model.conditions import condition_of, holds
from harness.model.frozen import EMPTY
from harness.model.heartbeats import LEASE_NAMESPACE, is_silent
from harness.model.nodes import is_cordoned
from harness.model.objects import Object, is_terminating, key_of
from harness.model.service_accounts import without_token
from harness.model.storage import claim_name

NodeTask = Callable[[NodeAgent], object]
"""Something that a node's agent is to do when it next runs."""

NO_AGENTS = "this needs node agents, and the cluster was made with agents=False"
_WRITE_BACKOFF = Backoff(0.1, 10)
_WATCHED_METADATA = ("deletionGracePeriodSeconds", "labels", "annotations", "uid")


class Agents:
    """The node agents of one cluster."""

    def __init__(self) -> None:
        self.nodes: dict[str, NodeAgent] = {}
        self._original: Agents | None = None
        self._agents_made = 0
        self._tasks: dict[str, list[NodeTask]] = {}
        self._awaiting_node: dict[str, dict[PodKey, None]] = {}  # Pods that are bound to a node that does not exist.
        self._deleted_unready: set[str] = set()  # Nodes that were deleted while not ready, and still have pods.

    def start(self, api: Api, *, attaches_volumes: bool = False) -> None:
        """`attaches_volumes` says that a controller does, so that a pod must wait for its volumes' attachments."""
        self._pod_queue = WorkQueue(api.loop, self._sync_pod, _WRITE_BACKOFF)
        self._node_queue = WorkQueue(api.loop, self._sync_node, _WRITE_BACKOFF)
        self.deps = Dependencies(api, Sources(api, self._on_source), self._pod_queue, WorkQueue(api.loop, self._retry))
        self.deps.attaches_volumes = attaches_volumes
        Registration(api, self.deps.reporter)
        self._loaded = LoadedPods(self.deps, self.nodes)
        self._node_objects = api.objects("Node")
        api.watch("Node", self._on_node)
        api.watch("Lease", self._on_lease)
        api.watch("Pod", self._on_pod)
        api.serve_containers(self)
        api.runtime.hints.append(self.deps.images.hint)
        if self._original is not None:
            self._inherit(self._original)
            self._original = None

    def fork(self) -> Self:
        """A twin that takes over the image scripts, soil pods and running timers when it starts."""
        twin = type(self)()
        twin._original = self
        return twin

    def image(self, glob: str, **options: Unpack[ImageOptions]) -> None:
        """Script the containers of the images that match."""
        with self.deps.api.runtime.lock:
            self.deps.images.add(glob, **options)
            self._loaded.check_scripts()

    def slow_down_stops(self) -> None:
        """Have every container take at least a second to stop, as a real one does."""
        images = self.deps.images
        scripts = [("*", UNSCRIPTED), *images.scripts]
        images.scripts[:] = [(glob, it._replace(stops_in=max(it.stops_in, SECOND))) for glob, it in scripts]

    def keep_running(self, picks: Callable[[Object], bool]) -> None:
        """Have the Jobs' pods that this picks run on, rather than complete at once, unless a script ends them."""
        self.deps.keeps_running = picks

    def log(self, pod: Object, container: str, previous: bool) -> RunLog:
        """The log of a container's current or previous run."""
        return RunLog(logged_run(pod, container, self._reach(pod, container), previous), pod, self.deps)

    def exec(self, pod: Object, container: str, command: Sequence[str], stdin: str | None) -> ExecOutput:
        """Run a command in a container."""
        found = self._reach(pod, container)
        run = found.running if found else None
        if run is None:
            raise ApiError(500, f'container not found ("{container}")')
        return run.process.exec(command, stdin)

    def agent_of(self, name: str) -> NodeAgent | None:
        """The agent of a node, if there is such a node."""
        agent = self.nodes.get(name)
        if agent is None and (node := self._node_objects.get(("", name))) is not None:
            self._agents_made += 1
            high, low = divmod(self._agents_made, 250)
            machine = Machine(self.deps, node, f"172.{18 + high // 256}.{high % 256}.{low + 1}")
            machine.is_down = self._is_silent(name)
            agent = self.nodes[name] = NodeAgent(machine)
        return agent

    def worker_of(self, pod: Object) -> PodWorker | None:
        """The pod's worker, adopting the pod if it has started without one."""
        agent = self.agent_of(pods.node_name(pod))
        return None if agent is None else agent.worker_of(pod)

    def ask(self, node: str, task: NodeTask) -> None:
        """Have a node's agent do something when it next runs, and so never in the middle of other work."""
        self._tasks.setdefault(node, []).append(task)
        self._node_queue.add(node)

    def bring_back(self, agent: NodeAgent) -> None:
        """End a node's silence."""
        agent.set_down(False)
        self.ask(agent.name, NodeAgent.catch_up)

    def dial(self, pod: Object) -> None:
        """Raise what the API server answers if it can't reach the pod's node."""
        agent = self.agent_of(pods.node_name(pod))
        if agent is not None and agent.machine.is_down:
            raise ApiError(500, f"error dialing backend: dial tcp {agent.machine.address}:{KUBELET_PORT}: i/o timeout")

    def _reach(self, pod: Object, container: str) -> Container | None:
        """A container, as the API server finds it through the pod's node."""
        self.dial(pod)
        worker = self.worker_of(pod)
        if worker is None:
            return None
        return next((it for it in worker.state.containers if it.name == container), None)

    def _inherit(self, original: Agents) -> None:
        self.deps.images.scripts[:0] = original.deps.images.scripts
        for uid, images in original.deps.pulled.items():
            self.deps.pulled.setdefault(uid, set()).update(images)
        self._loaded.inherit(original._loaded)
        for name, agent in self.nodes.items():
            agent.set_down(name in original.nodes and original.nodes[name].machine.is_down)
        for agent in original.nodes.values():
            self._inherit_node(agent)
        for name, tasks in original._tasks.items():
            for task in tasks:
                self.ask(name, task)

    def _inherit_node(self, original: NodeAgent) -> None:
        """Copy the workers that could not be adopted from their pods' statuses later, and the soil pods."""
        busy = {
            key: worker
            for key, worker in original.workers.items()
            if not adoption.can_be_adopted(worker, self.deps.pods.get(key), self.deps.now)
        }
        agent = self.agent_of(original.name) if busy or original.machine.manifests else None
        if agent is None:
            return
        for key, worker in busy.items():
            agent.workers[key] = adoption.clone(worker, agent.machine)
            self._pod_queue.add(worker.sandbox.key)
        if original.machine.manifests:
            agent.machine.inherit_soil(original.machine)
            self.ask(agent.name, NodeAgent.recover)

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or new["metadata"].get("uid") != old["metadata"].get("uid")):
            self._on_pod_gone(old)
            old = None
        if new is None or not (node := new["spec"].get("nodeName")):
            return
        if old is None or not old["spec"].get("nodeName"):
            self._on_pod_arrived(node, new)
        elif _concerns_agent(old, new):
            # Adopt the pod as it was, so that its worker sees the change.
            worker = self.worker_of(old)
            if worker is not None and "readinessGates" in new["spec"]:
                worker.state.keeps_status = False
            self._pod_queue.add((node, *key_of(new)))

    def _on_pod_arrived(self, node: str, pod: Object) -> None:
        if address := (pod.get("status") or EMPTY).get("podIP"):
            self.deps.addresses.reserve(address, pod.uid)
        has_started = adoption.has_started(pod)
        if has_started and not pods.is_finished(pod):
            self._loaded.add(pod)
        if not has_started or is_terminating(pod) or "activeDeadlineSeconds" in pod["spec"]:
            self._pod_queue.add((node, *key_of(pod)))

    def _on_pod_gone(self, pod: Object) -> None:
        self.deps.deferred_effects.pop(pod.uid, None)
        self.deps.addresses.release((pod.get("status") or EMPTY).get("podIP", ""), pod.uid)
        name = pods.node_name(pod)
        key = key_of(pod)
        if name in self.nodes and key in self.nodes[name].workers:
            self._pod_queue.add((name, *key))
        elif name in self._awaiting_node:
            self._awaiting_node[name].pop((name, *key), None)
            if not self._awaiting_node[name]:
                del self._awaiting_node[name]
        if ("", name) in self._node_objects:
            if self._may_have_attachments(pod):
                self.ask(name, NodeAgent.report_volumes_in_use)
        elif name in self._deleted_unready and not self.deps.pods_on(name):
            self._deleted_unready.remove(name)

    def _on_source(self, key: PodKey) -> None:
        self.nodes[key[0]].workers[key[1:]].sandbox.is_stale = True
        self._pod_queue.add(key)

    def _on_node(self, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or new.uid != old.uid):
            self._on_node_gone(old)
        if new is None:
            return
        for key in self._awaiting_node.pop(new.name, ()):
            self._pod_queue.add(key)
        if (old is None or new.uid != old.uid) and _is_unreachable(new) and (lost := self.agent_of(new.name)):
            lost.set_down(True)  # A dump shows a failed node by its condition alone.
        agent = self.nodes.get(new.name)
        if agent is not None:
            agent.machine.node = new
            if agent.machine.manifests and old is not None and old.labels != new.labels:
                self.ask(agent.name, NodeAgent.sync_soil)
            agent.retry_resizes()
        if old is not None and is_cordoned(old) != is_cordoned(new):
            self.ask(new.name, NodeAgent.report_cordon)
        was_unready = new.name in self._deleted_unready or (old is not None and not holds(old, "Ready"))
        if was_unready and holds(new, "Ready"):
            self._deleted_unready.discard(new.name)
            if agent is not None and agent.machine.is_down and not self._is_silent(agent.name):
                self.bring_back(agent)
            self.ask(new.name, NodeAgent.report_unready_pods)

    def _on_node_gone(self, node: Object) -> None:
        self._tasks.pop(node.name, None)
        self.deps.pulled.pop(node.uid, None)
        if not holds(node, "Ready") and self.deps.pods_on(node.name):
            self._deleted_unready.add(node.name)
        agent = self.nodes.pop(node.name, None)
        if agent is not None:
            for worker in agent.workers.values():
                worker.abandon(self.deps.now)

    def _on_lease(self, old: Object | None, new: Object | None) -> None:
        lease = new or old
        if lease is None or is_silent(old) == is_silent(new) or (agent := self.agent_of(lease.name)) is None:
            return
        if is_silent(new):
            agent.set_down(True)
        else:
            self.bring_back(agent)

    def _is_silent(self, name: str) -> bool:
        return is_silent(self.deps.api.find("Lease", name, LEASE_NAMESPACE))

    def _sync_pod(self, key: PodKey) -> None:
        node = key[0]
        agent = self.agent_of(node)
        pod = self.deps.pods.get(key[1:])
        if pod is not None and pods.node_name(pod) != node:
            pod = None
        if agent is None:
            if pod is not None:
                self._awaiting_node.setdefault(node, {})[key] = None
        elif not agent.machine.is_down:
            agent.sync_pod(key[1:], pod)
            if pod is not None and self._may_have_attachments(pod):
                agent.report_volumes_in_use()

    def _may_have_attachments(self, pod: Object) -> bool:
        """Whether the pod has claims, in a cluster that attaches volumes."""
        own = without_token(pod["spec"].get("volumes") or ())
        return bool(own) and self.deps.attaches_volumes and any(claim_name(pod, volume) for volume in own)

    def _sync_node(self, name: str) -> None:
        tasks = self._tasks.get(name, [])
        while tasks and (agent := self.agent_of(name)) is not None and not agent.machine.is_down:
            tasks[0](agent)
            del tasks[0]
        if not tasks:
            self._tasks.pop(name, None)

    def _retry(self, key: tuple[str, str]) -> None:
        node, allocation = key
        agent = self.nodes.get(node)
        if agent is not None and not agent.machine.is_down:
            agent.machine.provisioner.evaluator.retry(allocation)


def _is_unreachable(node: Object) -> bool:
    return (condition_of(node, "Ready") or EMPTY).get("status") == "Unknown"


def _concerns_agent(old: Object, new: Object) -> bool:
    """Whether a write to a pod calls for work. Most are the agent's own reports, which do not."""
    spec = new["spec"]
    if spec is not old["spec"] and spec != old["spec"]:
        return True
    before = old["metadata"]
    after = new["metadata"]
    for key in _WATCHED_METADATA:
        if before.get(key) != after.get(key):
            return True
    return "readinessGates" in spec or (pods.is_finished(new) and not pods.is_finished(old))
