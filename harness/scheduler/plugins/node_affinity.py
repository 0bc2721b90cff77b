"""NodeAffinity: `nodeSelector`, node affinity, and the affinity that a profile adds to every pod."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from harness.model.frozen import Json, derived
from harness.model.labels import is_label_key
from harness.model.node_affinity import PREFERRED, REQUIRED, node_affinity_of
from harness.model.objects import Object
from harness.model.selectors import equality_selector
from harness.scheduler.config.fields import Fields
from harness.scheduler.framework import Column, Mask, NodeTable, PodInfo, Refusal, Status
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint
from harness.scheduler.plugins.node_terms import NodeTerm, NodeTerms, matching_any, required_terms, wanted_nodes
from harness.scheduler.plugins.scaling import share_of_highest

Preferences = tuple[tuple[int, NodeTerm], ...]

_ENFORCED = Status.unresolvable("node(s) didn't match scheduler-enforced node affinity")
_UNWANTED = Status.unresolvable("node(s) didn't match Pod's node affinity/selector")


@dataclass(frozen=True, slots=True)
class NodeAffinityArgs:
    required: NodeTerms | None
    preferred: Preferences


class NodeAffinity(BuiltInPlugin):
    weight = 2
    also_at = ("preScore",)
    args: NodeAffinityArgs

    @staticmethod
    def parse_args(args: Fields) -> NodeAffinityArgs:
        added = args.only("addedAffinity").section("addedAffinity").only(REQUIRED, PREFERRED)
        terms = added.section(REQUIRED).only("nodeSelectorTerms").sections("nodeSelectorTerms")
        preferred = tuple(
            (entry.only("weight", "preference").number("weight", 0, 0), _parse_term(entry.section("preference")))
            for entry in added.sections(PREFERRED)
        )
        return NodeAffinityArgs(tuple(map(_parse_term, terms)) if REQUIRED in added else None, preferred)

    def pre_filter(self, pod: PodInfo) -> Status | Collection[str] | None:
        """If every term names its nodes, as those of a DaemonSet's pods do, only they are worth trying."""
        names: list[str] = []
        for term in (terms := required_terms(pod)) or ():
            lists = [requirement.values for requirement in term.name if requirement.operator == "In"]
            if not lists:
                return None
            names += [name for name in lists[0] if all(name in other for other in lists)]
        return (names or Status.unresolvable("pod affinity terms conflict")) if terms else None

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        wanted = wanted_nodes(pod, nodes)
        if self.args.required is None:
            return () if wanted is None else [(~wanted, _UNWANTED)]
        allowed = matching_any(self.args.required, nodes)
        return [(~allowed, _ENFORCED), *([] if wanted is None else [(allowed & ~wanted, _UNWANTED)])]

    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | int | None:
        own = node_affinity_of(pod.object).get(PREFERRED) if "affinity" in pod.object["spec"] else None
        preferences = self.args.preferred + _preferences(own) if own else self.args.preferred
        if not preferences:
            return None
        raw = nodes.memo(
            ("preferences", preferences),
            lambda: sum((weight * term.mask(nodes) for weight, term in preferences), np.zeros(len(nodes))),
        )
        return share_of_highest(raw, feasible)

    def hints(self, pod: PodInfo) -> Iterable[QueueingHint]:
        selector = equality_selector(pod.object["spec"].get("nodeSelector"))
        about = (required_terms(pod), self.args.required)
        return [
            QueueingHint(change, selector, _suits, about)
            for change in (ClusterEvent.NODE_ADDED, ClusterEvent.NODE_LABELS)
        ]


def _suits(node: Object, requirements: Sequence[NodeTerms | None]) -> bool:
    return all(terms is None or any(term.matches(node) for term in terms) for terms in requirements)


@derived
def _preferences(entries: Sequence[Json]) -> Preferences:
    return tuple((entry["weight"], NodeTerm.of(entry.get("preference") or {})) for entry in entries)


def _parse_term(term: Fields) -> NodeTerm:
    term.only("matchExpressions", "matchFields")
    for entry in term.sections("matchExpressions"):
        operator = _check_requirement(entry, ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"))
        values = entry.texts("values")
        if operator in ("Gt", "Lt") and not (len(values) == 1 and values[0].lstrip("+-").isdigit()):
            entry.fail("values", f"must be one whole number for the operator {operator}, got {values}")
    for entry in term.sections("matchFields"):
        _check_requirement(entry, ("In", "NotIn"))
        entry.choice("key", ["metadata.name"])
        if len(entry.texts("values")) != 1:
            entry.fail("values", "must have exactly one value")
    return NodeTerm.of(term.content)


def _check_requirement(entry: Fields, operators: Sequence[str]) -> str:
    if not is_label_key(key := entry.only("key", "operator", "values").required("key")):
        entry.fail("key", f'"{key}" is not a valid label key')
    operator = entry.choice("operator", operators)
    takes_values = operator not in ("Exists", "DoesNotExist")
    if bool(entry.texts("values")) != takes_values:
        entry.fail("values", f"must {'not ' * takes_values}be empty for the operator {operator}")
    return operator
