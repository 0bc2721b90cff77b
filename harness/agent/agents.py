"""`Agents`: watches the cluster on behalf of all its nodes, and hands each change to the worker that it concerns.

A node gets its agent, and a loaded pod its worker, only when something happens to them.
"""

from collections.abc import Callable, Collection
from typing import Unpack

from harness.agent import adoption
from harness.agent.addresses import Addresses
from harness.agent.container import Container
from harness.agent.images import ImageOptions, Images
from harness.agent.loaded import LoadedPods
from harness.agent.logs import ContainerLog, logged_process
from harness.agent.moments import NEVER, SECOND, Moment, moment_of
from harness.agent.node_agent import ACTOR, NodeAgent
from harness.agent.process import Process
from harness.agent.sources import PodKey, Sources
from harness.agent.worker import PodWorker
from harness.api import Api
from harness.api.indexers import by_node
from harness.core.errors import ApiError
from harness.core.workqueue import Backoff, WorkQueue
from harness.model import pods
from harness.model.conditions import condition_of, holds
from harness.model.frozen import EMPTY
from harness.model.heartbeats import LEASE_NAMESPACE, is_silent
from harness.model.objects import Object, is_terminating, key_of

Wish = Callable[[Process], object]
"""Something that a test wants done to a container."""

_WRITE_BACKOFF = Backoff(0.1, 10)
_WATCHED_METADATA = ("deletionGracePeriodSeconds", "labels", "annotations", "uid")


class Agents:
    def __init__(self, original: "Agents | None" = None) -> None:
        self._original = original

    def fork(self) -> "Agents":
        return Agents(self)

    def start(self, api: Api) -> None:
        self.api = api.acting_as(ACTOR)
        self.reporter = api.acting_as("kubelet")
        self.pods = api.objects("Pod")
        self.images = Images()
        self.addresses = Addresses()
        self.sources = Sources(api, self._on_source)
        self.nodes: dict[str, NodeAgent] = {}
        self.wishes: dict[str, list[tuple[str, Wish]]] = {}  # By uid, for containers that have yet to start.
        self.keeps_running: Callable[[Object], bool] = lambda pod: False
        """Picks the pods of Jobs that do not complete at once when no script says how long they run."""
        self._loaded = LoadedPods(self)
        self._node_objects = api.objects("Node")
        self._agents_made = 0
        self._epoch = moment_of(api.clock.start)
        self._pod_queue = WorkQueue(api.loop, self._sync_pod, _WRITE_BACKOFF)
        self._node_queue = WorkQueue(api.loop, self._sync_node, _WRITE_BACKOFF)
        self._retry_queue = WorkQueue(api.loop, self._retry)
        self._chores: dict[str, list[Callable[[NodeAgent], object]]] = {}
        self._homeless: dict[str, dict[PodKey, None]] = {}  # Pods that are bound to a node that does not exist.
        self._left_unready: set[str] = set()  # The nodes that were deleted while they were not ready.
        api.watch("Node", self._on_node)
        api.watch("Lease", self._on_lease)
        api.watch("Pod", self._on_pod)
        api.server.log_source = self.log
        if self._original is not None:
            self.inherit(self._original)
            self._original = None

    @property
    def now(self) -> Moment:
        return self._epoch + self.api.clock.micros

    def image(self, glob: str, **options: Unpack[ImageOptions]) -> None:
        with self.api.runtime.lock:
            self.images.add(glob, **options)
            self._loaded.check_scripts()

    def inherit(self, original: "Agents") -> None:
        """Take over another cluster's image scripts, soil pods and running timers, once its objects are loaded here."""
        self.images.scripts[:0] = original.images.scripts
        self._loaded.inherit(original._loaded)
        for name, ours in self.nodes.items():
            ours.is_down = name in original.nodes and original.nodes[name].is_down
        for name, theirs in original.nodes.items():
            busy = [it for key, it in theirs.workers.items() if not adoption.is_plain(it, self.pods.get(key), self.now)]
            node = self.agent_of(name) if busy or theirs.manifests else None
            if node is None:
                continue
            for worker in busy:
                node.workers[key_of(worker.pod)] = adoption.clone(worker, node)
                self.wake(worker.key)
            if theirs.manifests:
                node.inherit_soil(theirs)
        for name, chores in original._chores.items():
            for chore in chores:
                self.ask(name, chore)

    def log(self, pod: Object, container: str, previous: bool) -> ContainerLog:
        node = self.agent_of(pods.node_name(pod))
        if node is not None and node.is_down:
            raise ApiError(500, f"error dialing backend: dial tcp {node.address}:10250: i/o timeout")
        worker = self.worker_of(pod)
        found = next((it for it in worker.containers if it.name == container), None) if worker else None
        return ContainerLog(logged_process(pod, container, found, previous), pod, self.api.clock, self._epoch)

    def agent_of(self, name: str) -> NodeAgent | None:
        node = self.nodes.get(name)
        if node is None and (obj := self._node_objects.get(("", name))) is not None:
            self._agents_made += 1
            high, low = divmod(self._agents_made, 250)
            node = self.nodes[name] = NodeAgent(self, obj, f"172.{18 + high // 256}.{high % 256}.{low + 1}")
            node.is_down = self._is_silent(name)
        return node

    def worker_of(self, pod: Object) -> PodWorker | None:
        """The pod's worker, adopting the pod if it has started without one."""
        node = self.agent_of(pods.node_name(pod))
        if node is None:
            return None
        worker = node.workers.get(key_of(pod))
        if worker is None and adoption.has_started(pod):
            worker = node.workers[key_of(pod)] = adoption.adopt(node, pod, self.now)
            adoption.resume_termination(worker, self.now)
        return worker if worker is not None and worker.pod.uid == pod.uid else None

    def adopt_all(self, node: NodeAgent) -> None:
        for pod in self.pods_on(node.name):
            self.worker_of(pod)

    def pods_on(self, node: str) -> Collection[Object]:
        return self.api.index("Pod", by_node)[node]

    def wake(self, key: PodKey) -> None:
        self._pod_queue.add(key)

    def wake_at(self, key: PodKey, moment: Moment) -> None:
        self._pod_queue.cancel_timer(key)
        if moment != NEVER:
            self._pod_queue.add_after(key, (moment - self.now) / SECOND)

    def retry_later(self, node: str, allocation: str, delay: float) -> None:
        self._retry_queue.add_after((node, allocation), delay)

    def ask(self, node: str, chore: Callable[[NodeAgent], object]) -> None:
        """Have a node's agent do something when it next runs, and so never in the middle of other work."""
        self._chores.setdefault(node, []).append(chore)
        self._node_queue.add(node)

    def grant_wishes(self, pod: Object, container: Container, process: Process) -> None:
        waiting = self.wishes.pop(pod.uid, [])
        for name, wish in waiting:
            if name == container.name:
                wish(process)
        if rest := [(name, wish) for name, wish in waiting if name != container.name]:
            self.wishes[pod.uid] = rest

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
                worker.keeps_status = False
            self.wake((node, *key_of(new)))

    def _on_pod_arrived(self, node: str, pod: Object) -> None:
        if address := (pod.get("status") or EMPTY).get("podIP"):
            self.addresses.reserve(address, pod.uid)
        if adoption.has_started(pod) and not pods.is_finished(pod):
            self._loaded.add(pod)
        if not adoption.has_started(pod) or is_terminating(pod) or "activeDeadlineSeconds" in pod["spec"]:
            self.wake((node, *key_of(pod)))

    def _on_pod_gone(self, pod: Object) -> None:
        self.wishes.pop(pod.uid, None)
        self.addresses.release((pod.get("status") or EMPTY).get("podIP", ""), pod.uid)
        name, key = pods.node_name(pod), key_of(pod)
        if name in self.nodes and key in self.nodes[name].workers:
            self.wake((name, *key))
        elif name in self._homeless:
            self._homeless[name].pop((name, *key), None)

    def _on_source(self, key: PodKey) -> None:
        self.nodes[key[0]].workers[key[1:]].is_stale = True
        self.wake(key)

    def _on_node(self, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or new.uid != old.uid):
            self._drop_agent(old.name)
            if not holds(old, "Ready"):
                self._left_unready.add(old.name)
        if new is None:
            return
        for key in self._homeless.pop(new.name, ()):
            self.wake(key)
        if (old is None or new.uid != old.uid) and _is_unreachable(new) and (lost := self.agent_of(new.name)):
            lost.is_down = True  # A dump shows a failed node by its condition alone.
        node = self.nodes.get(new.name)
        if node is not None:
            node.object = new
            if node.manifests and old is not None and old.labels != new.labels:
                self.ask(node.name, NodeAgent.sync_soil)
        was_unready = new.name in self._left_unready or (old is not None and not holds(old, "Ready"))
        if was_unready and holds(new, "Ready"):
            self._left_unready.discard(new.name)
            if node is not None and node.is_down and not self._is_silent(node.name):
                node.come_back()
            self.ask(new.name, NodeAgent.reassert_pods)

    def _on_lease(self, old: Object | None, new: Object | None) -> None:
        lease = new or old
        if lease is None or is_silent(old) == is_silent(new) or (node := self.agent_of(lease.name)) is None:
            return
        if is_silent(new):
            node.is_down = True
        else:
            node.come_back()

    def _is_silent(self, name: str) -> bool:
        return is_silent(self.api.find("Lease", name, LEASE_NAMESPACE))

    def _drop_agent(self, name: str) -> None:
        node = self.nodes.pop(name, None)
        self._chores.pop(name, None)
        for worker in node.workers.values() if node else ():
            self.sources.forget(worker.key)
            self.wake(worker.key)

    def _sync_pod(self, key: PodKey) -> None:
        node, pod, now = self.agent_of(key[0]), self.pods.get(key[1:]), self.now
        if pod is not None and pods.node_name(pod) != key[0]:
            pod = None
        if node is None and pod is not None:
            self._homeless.setdefault(key[0], {})[key] = None
        if node is None or node.is_down:
            return
        worker = node.workers.get(key[1:])
        if worker is not None and (pod is None or pod.uid != worker.pod.uid):
            worker.discard(now)
            del node.workers[key[1:]]
            self._pod_queue.cancel_timer(key)
            worker = None
        if pod is not None:
            (worker or self.worker_of(pod) or self._accept(node, pod)).sync(pod, now)

    def _accept(self, node: NodeAgent, pod: Object) -> PodWorker:
        worker = PodWorker(node, pod, self.now)
        worker.admit()
        node.workers[key_of(pod)] = worker
        return worker

    def _sync_node(self, name: str) -> None:
        chores = self._chores.get(name, [])
        while chores and (node := self.agent_of(name)) is not None and not node.is_down:
            chores[0](node)
            del chores[0]
        if not chores:
            self._chores.pop(name, None)

    def _retry(self, key: tuple[str, str]) -> None:
        node = self.nodes.get(key[0])
        if node is not None and not node.is_down:
            node.provisioner.evaluator.retry(key[1])


def _is_unreachable(node: Object) -> bool:
    return (condition_of(node, "Ready") or EMPTY).get("status") == "Unknown"


def _concerns_agent(old: Object, new: Object) -> bool:
    """Most writes to a pod are the agent's own reports, which call for nothing."""
    spec, before, after = new["spec"], old["metadata"], new["metadata"]
    if spec is not old["spec"] and spec != old["spec"]:
        return True
    if any(before.get(key) != after.get(key) for key in _WATCHED_METADATA):
        return True
    return "readinessGates" in spec or (pods.is_finished(new) and not pods.is_finished(old))
