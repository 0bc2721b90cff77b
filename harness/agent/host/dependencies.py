"""`Dependencies`: what all the nodes and pods of one cluster are given to work with."""

from __future__ import annotations

from collections.abc import Callable, Collection

from harness.agent.host.addresses import Addresses
from harness.agent.host.sources import PodKey, Sources
from harness.agent.moments import NEVER, SECOND, Moment, moment_of
from harness.agent.runtime.images import Images
from harness.agent.runtime.interface import ContainerRuntime
from harness.agent.runtime.run import Effect
from harness.agent.runtime.scripted import ScriptedRuntime
from harness.api import Api
from harness.api.indexers import by_node
from harness.core.workqueue import WorkQueue
from harness.model.objects import Object

ACTOR = "agent"


class Dependencies:
    """The API, the container runtime and the work queues. Nothing here leads back to a node or a worker."""

    def __init__(
        self, api: Api, sources: Sources, pod_queue: WorkQueue[PodKey], retry_queue: WorkQueue[tuple[str, str]]
    ) -> None:
        self.api = api.acting_as(ACTOR)
        self.reporter = api.acting_as("kubelet")  # The source of Events.
        self.pods = api.objects("Pod")
        self.epoch = moment_of(api.clock.start)
        self.images = Images()
        self.container_runtime: ContainerRuntime = ScriptedRuntime(self.images)
        self.pulled: dict[str, set[str]] = {}
        """The images that each node has, by its uid."""
        self.attaches_volumes = False
        """Whether a controller attaches volumes, so that pods must wait for it."""
        self.addresses = Addresses()
        self.sources = sources
        self.pod_queue = pod_queue
        self.retry_queue = retry_queue
        """Of a node's name and an allocation's, for instructions that have failed."""
        self.deferred_effects: dict[str, list[tuple[str, Effect]]] = {}
        """By the pod's uid, and with the name of a container that has yet to start."""
        self.keeps_running: Callable[[Object], bool] = lambda pod: False
        """Picks the pods of Jobs that do not complete at once when no script says how long they run."""

    @property
    def now(self) -> Moment:
        return self.epoch + self.api.clock.micros

    def pods_on(self, node: str) -> Collection[Object]:
        return self.api.index("Pod", by_node)[node]

    def wake_at(self, key: PodKey, moment: Moment) -> None:
        """Replace the time at which a pod's worker runs next, if nothing wakes it sooner."""
        self.pod_queue.cancel_timer(key)
        if moment != NEVER:
            self.pod_queue.add_after(key, (moment - self.now) / SECOND)
