"""The scheduler plugin `placementpolicy`: `Strict` policies filter, and `BestEffort` ones score."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial

import numpy as np

from harness.api import Api
from harness.model.frozen import EMPTY
from harness.model.objects import Key, Object, full_name, key_of
from harness.model.pods import node_name, scheduler_name
from harness.placement_policy.manager import PlacementPolicyManager
from harness.placement_policy.policy import POLICIES, Rule, read_rule
from harness.placement_policy.quotas import Quota, Quotas
from harness.scheduler import NodeInfo, NodeTable, PodInfo, Refusal, SchedulerPlugin, Status
from harness.scheduler.framework import Column, Mask

NAME = "placementpolicy"

_REFUSAL = Status.unresolvable("node(s) didn't match placement policy")
_SKIP = Status.skip()
_HIGHEST_SCORE = np.uint8(100)
_QUOTA, _PREFERENCE = f"{NAME}/quota", f"{NAME}/preference"


class PlacementPolicies:
    """The component that makes policies work in a cluster. All that it knows is in the store."""

    def start(
        self, api: Api, *, install: Callable[[SchedulerPlugin, str], None], other_schedulers: Container[str]
    ) -> None:
        install(PlacementPolicyPlugin(other_schedulers), NAME)

    def fork(self) -> PlacementPolicies:
        return PlacementPolicies()


class PlacementPolicyPlugin(SchedulerPlugin):
    """Steers each pod by the policy that selects it. Until there is a policy, it is idle and watches no pod."""

    def __init__(self, other_schedulers: Container[str]) -> None:
        """`other_schedulers` are the names of those that run in the cluster and call no plugin."""
        self._other_schedulers = other_schedulers

    def setup(self) -> None:
        self.idle = True
        self._manager = PlacementPolicyManager(self.handle.api)
        self._quotas: Quotas | None = None
        self._policies: dict[Key, Object | None] = {}
        self._will_requeue = False
        self.handle.api.watch(POLICIES.resource, self._on_policy)

    def pre_filter(self, pod: PodInfo) -> Status | None:
        return _SKIP if self._preference(pod, strict=True) is None else None

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Iterable[Refusal]:
        unwanted = self._unwanted_nodes(pod, nodes, strict=True)
        return () if unwanted is None else [(unwanted, _REFUSAL)]

    def pre_score(self, pod: PodInfo, nodes: Sequence[NodeInfo]) -> Status | None:
        return _SKIP if self._preference(pod, strict=False) is None else None

    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | int | None:
        unwanted = self._unwanted_nodes(pod, nodes, strict=False)
        if unwanted is None:
            return None
        # Normalized, equal scores are all 0: so also when every feasible node is a preferred one.
        return ~unwanted * _HIGHEST_SCORE if (feasible & unwanted).any() else 0

    def _unwanted_nodes(self, pod: PodInfo, nodes: NodeTable, *, strict: bool) -> Mask | None:
        prefers_matching = self._preference(pod, strict=strict)
        if prefers_matching is None:
            return None
        matching = nodes.matching(pod.state[_QUOTA].rule.nodes)
        return ~matching if prefers_matching else matching

    def _preference(self, pod: PodInfo, *, strict: bool) -> bool | None:
        """Whether the pod prefers matching nodes, or `None` unless its policy has this mode.

        It is worked out once in an attempt, by whichever point asks first: a profile need not enable them all.
        """
        state = pod.state
        if _QUOTA not in state:
            state[_QUOTA] = self._choose(pod.object)
        quota: Quota | None = state[_QUOTA]
        if quota is None or quota.rule.is_strict != strict:
            return None
        if _PREFERENCE not in state:
            state[_PREFERENCE] = quota.prefers_matching_nodes(pod.key, self.handle.assumed_pods)
            if not self.handle.dry_run:
                self._manager.annotate_pod(pod.object, quota.policy, state[_PREFERENCE])
        return bool(state[_PREFERENCE])

    def _choose(self, pod: Object) -> Quota | None:
        quotas = self._quotas.selecting(pod) if self._quotas else ()
        if len(quotas) > 1 and not self.handle.dry_run:
            winner = quotas[0].policy.name
            weight = quotas[0].rule.weight
            for rival in (quota.policy.name for quota in quotas[1:] if quota.rule.weight == weight):
                message = f'the policies "{winner}" and "{rival}" both have the weight {weight}; "{winner}" applies'
                self.handle.api.event(pod, "Warning", "PlacementPolicyConflict", message)
        return quotas[0] if quotas else None

    def _on_policy(self, old: Object | None, new: Object | None) -> None:
        key = key_of(new or old or EMPTY)
        old = self._policies.get(key)  # The policy that started us may be reported twice.
        self._policies[key] = new
        if old is not None and new is not None and old.get("spec") == new.get("spec"):
            return
        api = self.handle.api
        if self._quotas is None:
            self._quotas = Quotas(api, self._requeue)
            api.watch("Pod", self._warn_if_unsteered)
        if old is not None:
            self._quotas.remove(old)
        if new is not None:
            if isinstance(rule := read_rule(new), Rule):
                self._quotas.add(new, rule)
            else:
                message = f"the policy is skipped: {rule}"
                api.call_soon(partial(api.event, new, "Warning", "InvalidPlacementPolicy", message))
        self.idle = not self._quotas
        self._requeue()

    def _warn_if_unsteered(self, old: Object | None, new: Object | None) -> None:
        if old is None or new is None or (name := scheduler_name(new)) not in self._other_schedulers:
            return
        if node_name(new) and not node_name(old) and self._quotas and (quotas := self._quotas.selecting(new)):
            api = self.handle.api
            policy = quotas[0].policy.name
            message = f'the {name} scheduler ignores placement policies, such as "{policy}" for {full_name(new)}'
            api.call_soon(partial(api.warn_once, f"{NAME}/{name}", message))

    def _requeue(self) -> None:
        """Once for a whole batch of changes, since waking looks at every unschedulable pod."""
        if not self._will_requeue:
            self._will_requeue = True
            self.handle.api.call_soon(self._wake_refused)

    def _wake_refused(self) -> None:
        self._will_requeue = False
        self.handle.wake(refused_by=NAME)
