"""DefaultPreemption: make room for a pod by evicting as few and as unimportant pods as will do.

Nodes are tried side by side: each round puts one more pod back on every node, and runs the filters once for all.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np

from harness.api.indexers import by_namespace
from harness.core.clock import parse_time
from harness.model.conditions import condition_of
from harness.model.decoding import Count, FieldError, Percentage
from harness.model.frozen import EMPTY
from harness.model.objects import Key
from harness.model.pods import nominated_node
from harness.model.selectors import label_selector
from harness.scheduler.framework import Mask, NodeInfo, NodeTable, Nomination, PodInfo, Status
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.framework.diagnosis import Diagnosis, nodes_unavailable

PREEMPTED = "PreemptionByScheduler"
NOT_ELIGIBLE = "preemption: not eligible"


@dataclass(frozen=True)
class DefaultPreemptionArgs:
    min_candidate_nodes_percentage: Percentage = 10
    min_candidate_nodes_absolute: Count = 100

    def __post_init__(self) -> None:
        if not self.min_candidate_nodes_percentage and not self.min_candidate_nodes_absolute:
            raise FieldError("minCandidateNodesPercentage", "can't be 0 when minCandidateNodesAbsolute is")


@dataclass(slots=True)
class CandidateNode:
    """A node on which the pod would fit, and who would have to go for that."""

    node: NodeInfo
    """Altered: without the victims, and without the pods that are still to be put back."""
    spared_first: list[tuple[PodInfo, bool]]
    """The pods that were taken off, each with whether its eviction would break a budget."""
    victims: list[PodInfo] = field(default_factory=list)
    violations: int = 0


class Finding(NamedTuple):
    """What preempting on one node comes to."""

    name: str
    victims: Sequence[PodInfo] = ()
    harm: tuple[Any, ...] = ()
    """A sort key, which begins with the number of broken budgets."""
    reasons: Sequence[str] = ()
    """Why the pod would not fit even so, if there are no victims."""


class DefaultPreemption(BuiltInPlugin):
    also_at = ("preEnqueue",)
    Args = DefaultPreemptionArgs
    args: DefaultPreemptionArgs

    def post_filter(self, pod: PodInfo, rejected: Mapping[str, Status]) -> Status | Nomination:
        diagnosis = cast(Diagnosis, rejected)
        nodes = diagnosis.nodes
        resolvable = ~diagnosis.unresolvable
        if why := self._ineligibility(pod, resolvable):
            return Status.unschedulable(f"{NOT_ELIGIBLE} due to {why}.")
        worth_trying = resolvable & _have_lesser_pods(pod, nodes)
        tried = int(np.count_nonzero(worth_trying))
        possible = int(np.count_nonzero(resolvable))
        reasons = Counter[str]()
        reasons["Preemption is not helpful for scheduling"] = len(nodes) - possible
        reasons["No preemption victims found for incoming pod"] = possible - tried
        share = possible * self.args.min_candidate_nodes_percentage // 100
        wanted = max(share, self.args.min_candidate_nodes_absolute, 1)
        candidates: list[Finding] = []
        for batch in _batches(nodes, worth_trying, wanted):
            findings = self._recall_or_examine(pod, batch, diagnosis)
            candidates += [finding for finding in findings if finding.victims]
            if not candidates:
                reasons.update(reason for finding in findings for reason in finding.reasons)
            if len(candidates) >= wanted and any(not candidate.harm[0] for candidate in candidates):
                break
        if not candidates:
            return Status.unschedulable(f"preemption: {nodes_unavailable(len(nodes), +reasons)}")
        best = min(candidates, key=lambda candidate: candidate.harm)
        return Nomination(best.name, sorted(best.victims, key=self._importance))

    def _ineligibility(self, pod: PodInfo, resolvable: Mask) -> str | None:
        if pod.object["spec"].get("preemptionPolicy") == "Never":
            return "preemptionPolicy=Never"
        node = self.handle.node(nominated_node(pod.object))
        if node is not None and resolvable[node.row]:
            for other in node.pods:
                target = condition_of(other.object, "DisruptionTarget") if other.is_terminating else None
                if target and target.get("reason") == PREEMPTED and other.priority < pod.priority:
                    return "a terminating pod on the nominated node"
        return None

    def _recall_or_examine(self, pod: PodInfo, batch: Sequence[NodeInfo], diagnosis: Diagnosis) -> list[Finding]:
        """What was found for a like pod holds while the node and the time are the same, if no budget has a say."""
        notes = diagnosis.notes
        if notes is None or self.handle.api.objects("PodDisruptionBudget"):
            return self._examine(pod, batch, diagnosis)
        now = self.handle.now
        if changed := [node for node in batch if node not in notes or notes[node][:2] != (node.revision, now)]:
            for node, finding in zip(changed, self._examine(pod, changed, diagnosis), strict=True):
                notes[node] = (node.revision, now, finding)
        return [notes[node][2] for node in batch]

    def _examine(self, pod: PodInfo, batch: Sequence[NodeInfo], diagnosis: Diagnosis) -> list[Finding]:
        emptied = [node.altered(remove=[one for one in node.pods if one.priority < pod.priority]) for node in batch]
        verdict = diagnosis.retry(emptied)
        candidates = [
            CandidateNode(node, self._by_claim_to_stay(node)) for node in emptied if verdict.feasible[node.row]
        ]
        for turn in range(max((len(candidate.spared_first) for candidate in candidates), default=0)):
            _try_putting_back(turn, [one for one in candidates if turn < len(one.spared_first)], diagnosis)
        found = {candidate.node.name: candidate for candidate in candidates}
        findings = []
        for node in batch:
            candidate = found.get(node.name)
            if candidate is None:
                findings.append(Finding(node.name, reasons=verdict[node.name].reasons))
            elif candidate.victims:
                findings.append(Finding(node.name, candidate.victims, self._harm(candidate)))
            else:  # A plugin has changed its mind.
                findings.append(Finding(node.name, reasons=diagnosis[node.name].reasons))
        return findings

    def _by_claim_to_stay(self, node: NodeInfo) -> list[tuple[PodInfo, bool]]:
        """Pods whose eviction would break a budget come first, and then the more important."""
        allowed: dict[Key, int] = {}
        pods = [(pod, self._breaks_budget(pod, allowed)) for pod in sorted(node.removed, key=self._importance)]
        return sorted(pods, key=lambda entry: not entry[1])

    def _breaks_budget(self, pod: PodInfo, allowed: dict[Key, int]) -> bool:
        """Takes one from `allowed` for each budget that selects the pod."""
        if not pod.labels:
            return False
        is_broken = False
        for budget in self.handle.api.index("PodDisruptionBudget", by_namespace)[pod.namespace]:
            selector = label_selector(budget["spec"].get("selector"))
            status = budget.get("status") or EMPTY
            is_counted = pod.name in (status.get("disruptedPods") or ())
            if selector.requirements and selector.matches(pod.labels) and not is_counted:
                key = (pod.namespace, budget.name)
                allowed[key] = allowed.get(key, status.get("disruptionsAllowed", 0)) - 1
                is_broken = is_broken or allowed[key] < 0
        return is_broken

    def _importance(self, pod: PodInfo) -> tuple[int, float, Key]:
        """A sort key: higher priority first, and then the earlier start."""
        started = (pod.object.get("status") or EMPTY).get("startTime")
        return -pod.priority, (parse_time(started) if started else self.handle.now).timestamp(), pod.key

    def _harm(self, candidate: CandidateNode) -> tuple[Any, ...]:
        rank, started, _ = min(map(self._importance, candidate.victims))
        total = sum(victim.priority + 2**31 for victim in candidate.victims)
        return candidate.violations, -rank, total, len(candidate.victims), -started


def _have_lesser_pods(pod: PodInfo, nodes: NodeTable) -> Mask:
    found = np.zeros(len(nodes), bool)
    for priority, tally in nodes.placed.priorities.items():
        if priority < pod.priority:
            found |= nodes.counts(tally) > 0
    return found


def _batches(nodes: NodeTable, mask: Mask, size: int) -> Iterator[list[NodeInfo]]:
    chosen = sorted((nodes.rows[row] for row in np.flatnonzero(mask).tolist()), key=lambda node: node.name)
    return (chosen[start : start + size] for start in range(0, len(chosen), size))


def _try_putting_back(turn: int, candidates: Sequence[CandidateNode], diagnosis: Diagnosis) -> None:
    trials = [candidate.node.altered(add=[candidate.spared_first[turn][0]]) for candidate in candidates]
    still_fits = diagnosis.retry(trials).feasible
    for candidate, trial in zip(candidates, trials, strict=True):
        if still_fits[trial.row]:
            candidate.node = trial
        else:
            victim, breaks_budget = candidate.spared_first[turn]
            candidate.victims.append(victim)
            if breaks_budget:
                candidate.violations += 1
