"""NodeAffinity: `nodeSelector`, node affinity, and the affinity that a profile adds to every pod."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from harness.model.decoding import decode
from harness.model.frozen import Json
from harness.model.node_affinity import NodeTerm, NodeTerms, node_affinity_of, preferred_terms, required_terms
from harness.model.objects import Object
from harness.model.selectors import equality_selector
from harness.scheduler.framework import Column, Mask, NodeTable, PodInfo, Refusal, Status
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint
from harness.scheduler.plugins.node_terms import matching_any, matching_term, wanted_nodes
from harness.scheduler.plugins.scaling import share_of_highest

_ENFORCED = Status.unresolvable("node(s) didn't match scheduler-enforced node affinity")
_UNWANTED = Status.unresolvable("node(s) didn't match Pod's node affinity/selector")


class Added(NamedTuple):
    """The affinity that a profile adds to every pod."""

    required: NodeTerms | None = None
    preferred: tuple[tuple[int, NodeTerm], ...] = ()


class NodeAffinity(BuiltInPlugin):
    weight = 2
    also_at = ("preScore",)
    Args = Added
    args: Added

    @classmethod
    def read_args(cls, content: Json, path: str) -> Added:
        from harness.scheduler.plugins.added_affinity import NodeAffinityArgs  # Its classes are slow to define.

        given = decode(NodeAffinityArgs, content, path)
        return Added(given.required, given.preferred)

    def pre_filter(self, pod: PodInfo) -> Status | Collection[str] | None:
        """If every term names its nodes, as those of a DaemonSet's pods do, only they are worth trying."""
        terms = required_terms(pod.object)
        if not terms:
            return None
        names: list[str] = []
        for term in terms:
            lists = [requirement.values for requirement in term.name if requirement.operator == "In"]
            if not lists:
                return None
            names += [name for name in lists[0] if all(name in other for other in lists)]
        return names or Status.unresolvable("pod affinity terms conflict")

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        wanted = wanted_nodes(pod, nodes)
        if self.args.required is None:
            return () if wanted is None else [(~wanted, _UNWANTED)]
        allowed = matching_any(self.args.required, nodes)
        refusals = [(~allowed, _ENFORCED)]
        if wanted is not None:
            refusals.append((allowed & ~wanted, _UNWANTED))
        return refusals

    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | int | None:
        preferences = self.args.preferred
        if "affinity" in pod.object["spec"]:
            preferences += preferred_terms(node_affinity_of(pod.object))
        if not preferences:
            return None
        raw = nodes.memo(
            ("preferences", preferences),
            lambda: sum((weight * matching_term(term, nodes) for weight, term in preferences), np.zeros(len(nodes))),
        )
        return share_of_highest(raw, feasible)

    def hints(self, pod: PodInfo) -> Iterable[QueueingHint]:
        selector = equality_selector(pod.object["spec"].get("nodeSelector"))
        about = (required_terms(pod.object), self.args.required)
        return [
            QueueingHint(change, selector, _suits, about)
            for change in (ClusterEvent.NODE_ADDED, ClusterEvent.NODE_LABELS)
        ]


def _suits(node: Object, requirements: Sequence[NodeTerms | None]) -> bool:
    return all(terms is None or any(term.matches(node) for term in terms) for terms in requirements)
