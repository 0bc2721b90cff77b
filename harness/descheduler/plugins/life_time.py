"""PodLifeTime: evict pods that are too old."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.core.clock import format_duration
from harness.descheduler.handle import Candidate
from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.pods import container_statuses, state_values
from harness.descheduler.scope import ScopeArgs
from harness.model.decoding import Count
from harness.model.frozen import dig
from harness.model.objects import Object
from harness.model.pods import phase

Phase = Literal["Pending", "Running", "Succeeded", "Failed", "Unknown"]
PodReason = Literal["NodeAffinity", "NodeLost", "Shutdown", "UnexpectedAdmissionError"]
WaitingReason = Literal[
    "PodInitializing",
    "ContainerCreating",
    "ImagePullBackOff",
    "CrashLoopBackOff",
    "CreateContainerConfigError",
    "ErrImagePull",
    "CreateContainerError",
    "InvalidImageName",
]


@dataclass(frozen=True, kw_only=True)
class PodLifeTimeArgs(ScopeArgs):
    max_pod_life_time_seconds: Count
    states: tuple[Literal[Phase, PodReason, WaitingReason], ...] = ()
    including_init_containers: bool = False
    including_ephemeral_containers: bool = False


class PodLifeTime(DeschedulerPlugin):
    Args = PodLifeTimeArgs
    args: PodLifeTimeArgs

    def deschedule(self, nodes: Sequence[Object]) -> None:
        self.handle.evict_all(self._candidates(nodes))

    def _candidates(self, nodes: Sequence[Object]) -> Iterator[Candidate]:
        age = self.handle.age
        most = self.args.max_pod_life_time_seconds
        pods = [pod for pod in self.handle.pods_on(nodes, finished=True) if age(pod) > most and self.args.covers(pod)]
        for pod in sorted(pods, key=age, reverse=True):
            if not self.args.states or self._is_in_a_listed_state(pod):
                yield Candidate(pod, f"it is {format_duration(age(pod))} old, over {format_duration(most)}")

    def _is_in_a_listed_state(self, pod: Object) -> bool:
        init, ephemeral = self.args.including_init_containers, self.args.including_ephemeral_containers
        waiting = state_values(container_statuses(pod, init=init, ephemeral=ephemeral), "waiting", "reason")
        return any(state in self.args.states for state in (phase(pod), dig(pod, ("status", "reason")), *waiting))
