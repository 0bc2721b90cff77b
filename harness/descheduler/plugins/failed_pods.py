"""RemoveFailedPods: clear away pods that have failed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.core.clock import format_duration
from harness.descheduler.handle import Candidate
from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.pods import container_statuses, owners, state_values
from harness.descheduler.scope import ScopeArgs
from harness.model.decoding import Count, Int32
from harness.model.objects import Object
from harness.model.pods import phase


@dataclass(frozen=True)
class RemoveFailedPodsArgs(ScopeArgs):
    min_pod_lifetime_seconds: Count = 3600
    reasons: tuple[str, ...] = ()
    exit_codes: tuple[Int32, ...] = ()
    including_init_containers: bool = False
    exclude_owner_kinds: tuple[str, ...] = ()


class RemoveFailedPods(DeschedulerPlugin):
    Args = RemoveFailedPodsArgs
    args: RemoveFailedPodsArgs

    def deschedule(self, nodes: Sequence[Object]) -> None:
        for node in nodes:
            self.handle.evict_all(self._candidates(node))

    def _candidates(self, node: Object) -> Iterator[Candidate]:
        least = self.args.min_pod_lifetime_seconds
        for pod in self.handle.pods_on(node, finished=True):
            if phase(pod) != "Failed" or not self.args.covers(pod) or not self._failed_as_listed(pod):
                continue
            age = f"it is {format_duration(self.handle.age(pod))} old"
            if kinds := [owner["kind"] for owner in owners(pod) if owner["kind"] in self.args.exclude_owner_kinds]:
                self.handle.keep(pod, "excludeOwnerKinds", f"a {kinds[0]} owns it")
            elif self.handle.age(pod) < least:
                self.handle.keep(pod, "minPodLifetimeSeconds", f"{age}, under {format_duration(least)}")
            else:
                yield Candidate(pod, f"it has failed, and {age}, at least {format_duration(least)}")

    def _failed_as_listed(self, pod: Object) -> bool:
        statuses = container_statuses(pod, init=self.args.including_init_containers)
        reasons = [pod["status"].get("reason")]
        reasons += [reason for state in ("waiting", "terminated") for reason in state_values(statuses, state, "reason")]
        codes = [code or 0 for code in state_values(statuses, "terminated", "exitCode")]
        return (not self.args.reasons or any(reason in self.args.reasons for reason in reasons if reason)) and (
            not self.args.exit_codes or any(code in self.args.exit_codes for code in codes)
        )
