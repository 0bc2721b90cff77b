"""PodLifeTime: evict pods by their age, state, conditions or exit codes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from harness.core.clock import format_duration
from harness.core.errors import ConfigError
from harness.descheduler.handle import Candidate
from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.pods import container_statuses, owners, state_values
from harness.descheduler.scope import ScopeArgs
from harness.model.decoding import Count, Int32
from harness.model.frozen import Json, dig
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
TerminatedReason = Literal[
    "OOMKilled", "Error", "Completed", "DeadlineExceeded", "Evicted", "ContainerCannotRun", "StartError"
]


@dataclass(frozen=True)
class OwnerKinds:
    """The kinds of owners to include, or those to exclude. With neither, it covers every pod."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def covers(self, pod: Object) -> bool:
        kinds = {owner["kind"] for owner in owners(pod)}
        return not kinds.isdisjoint(self.include) if self.include else kinds.isdisjoint(self.exclude)


@dataclass(frozen=True)
class ConditionFilter:
    """An item of `conditions`. A field that is not set matches any value."""

    type: str = ""
    status: str = ""
    reason: str = ""
    min_time_since_last_transition_seconds: Count | None = None


@dataclass(frozen=True, kw_only=True)
class PodLifeTimeArgs(ScopeArgs):
    max_pod_life_time_seconds: Count | None = None
    states: tuple[Literal[Phase, PodReason, WaitingReason, TerminatedReason], ...] = ()
    conditions: tuple[ConditionFilter, ...] = ()
    exit_codes: tuple[Int32, ...] = ()
    owner_kinds: OwnerKinds = OwnerKinds()
    including_init_containers: bool = False
    including_ephemeral_containers: bool = False

    def validate(self) -> None:
        super().validate()
        if self.max_pod_life_time_seconds is None and not (self.states or self.conditions or self.exit_codes):
            raise ConfigError("maxPodLifeTimeSeconds: is required, unless there are states, conditions or exitCodes")
        if self.owner_kinds.include and self.owner_kinds.exclude:
            raise ConfigError("ownerKinds: only one of include and exclude can be set")
        if ConditionFilter() in self.conditions:
            index = self.conditions.index(ConditionFilter())
            raise ConfigError(f"conditions[{index}]: needs a type, status, reason or minTimeSinceLastTransitionSeconds")


class PodLifeTime(DeschedulerPlugin):
    Args = PodLifeTimeArgs
    args: PodLifeTimeArgs

    def deschedule(self, nodes: Sequence[Object]) -> None:
        self.handle.evict_all(self._candidates(nodes))

    def _candidates(self, nodes: Sequence[Object]) -> Iterator[Candidate]:
        args, age = self.args, self.handle.age
        most = args.max_pod_life_time_seconds
        pods = [pod for pod in self.handle.pods_on(nodes, finished=True) if most is None or age(pod) > most]
        for pod in sorted(pods, key=age, reverse=True):
            if args.covers(pod) and args.owner_kinds.covers(pod):
                findings = list(self._findings(pod))
                if all(findings):
                    yield Candidate(pod, ", and ".join(findings))

    def _findings(self, pod: Object) -> Iterator[str]:
        """For each criterion that is set, how the pod meets it. Empty text if it does not."""
        args = self.args
        if args.max_pod_life_time_seconds is not None:
            age, most = format_duration(self.handle.age(pod)), format_duration(args.max_pod_life_time_seconds)
            yield f"it is {age} old, over {most}"
        if args.states:
            yield next((f"it is {state}" for state in self._states(pod) if state in args.states), "")
        if args.conditions:
            listed = filter(self._is_listed, dig(pod, ("status", "conditions")) or ())
            yield next((f"its condition {each['type']} is {each['status']}" for each in listed), "")
        if args.exit_codes:
            statuses = container_statuses(pod, init=args.including_init_containers)
            codes = (code or 0 for code in state_values(statuses, "terminated", "exitCode"))
            yield next((f"a container exited with {code}" for code in codes if code in args.exit_codes), "")

    def _states(self, pod: Object) -> list[object]:
        init, ephemeral = self.args.including_init_containers, self.args.including_ephemeral_containers
        statuses = container_statuses(pod, init=init, ephemeral=ephemeral)
        reasons = [reason for state in ("waiting", "terminated") for reason in state_values(statuses, state, "reason")]
        return [phase(pod), dig(pod, ("status", "reason")), *reasons]

    def _is_listed(self, condition: Json) -> bool:
        changed = condition.get("lastTransitionTime")
        for wanted in self.args.conditions:
            fields = {"type": wanted.type, "status": wanted.status, "reason": wanted.reason}
            if any(value and condition.get(key) != value for key, value in fields.items()):
                continue
            least = wanted.min_time_since_last_transition_seconds
            if least is None or (changed and self.handle.cycle.api.clock.since(changed) >= least):
                return True
        return False
