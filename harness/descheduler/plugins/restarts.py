"""RemovePodsHavingTooManyRestarts: evict pods whose containers keep restarting."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from harness.descheduler.handle import Candidate
from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.pods import container_statuses, state_values
from harness.descheduler.scope import ScopeArgs
from harness.model.frozen import Json
from harness.model.objects import Object
from harness.model.pods import phase


@dataclass(frozen=True, kw_only=True)
class RemovePodsHavingTooManyRestartsArgs(ScopeArgs):
    pod_restart_threshold: Annotated[int, range(1, 2**31)]
    including_init_containers: bool = False
    states: tuple[Literal["Running", "CrashLoopBackOff"], ...] = ()


class RemovePodsHavingTooManyRestarts(DeschedulerPlugin):
    Args = RemovePodsHavingTooManyRestartsArgs
    args: RemovePodsHavingTooManyRestartsArgs

    def deschedule(self, nodes: Sequence[Object]) -> None:
        for node in nodes:
            self.handle.evict_all(self._candidates(node))

    def _candidates(self, node: Object) -> Iterator[Candidate]:
        threshold = self.args.pod_restart_threshold
        pods = [pod for pod in self.handle.pods_on(node, finished=True) if self._restarts(pod) >= threshold]
        for pod in sorted(pods, key=self._restarts, reverse=True):
            if self.args.covers(pod) and (not self.args.states or self._is_in_a_listed_state(pod)):
                yield Candidate(pod, f"it has restarted {self._restarts(pod)} times, at least {threshold}")

    def _statuses(self, pod: Object) -> list[Json]:
        return container_statuses(pod, init=self.args.including_init_containers)

    def _restarts(self, pod: Object) -> int:
        return sum(entry.get("restartCount", 0) for entry in self._statuses(pod))

    def _is_in_a_listed_state(self, pod: Object) -> bool:
        waiting = state_values(self._statuses(pod), "waiting", "reason")
        return any(state in self.args.states for state in (phase(pod), *waiting))
