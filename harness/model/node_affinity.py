"""Which nodes a pod's `nodeSelector` and node affinity ask for."""

from __future__ import annotations

from typing import NamedTuple

from harness.model.frozen import EMPTY, Json, derived, dig
from harness.model.objects import Object
from harness.model.selectors import Requirement, Selector, equality_selector

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def node_affinity_of(pod: Json) -> Json:
    return dig(pod, ("spec", "affinity", "nodeAffinity")) or EMPTY


class NodeTerm(NamedTuple):
    """One node selector term: requirements on a node's labels and on its name, which must all hold."""

    labels: Selector
    name: tuple[Requirement, ...]

    @classmethod
    def of(cls, term: Json) -> NodeTerm:
        labels = Selector(tuple(map(Requirement.of, term.get("matchExpressions") or ())))
        return cls(labels, tuple(map(Requirement.of, term.get("matchFields") or ())))

    @property
    def is_empty(self) -> bool:
        """Such a term matches no node."""
        return not (self.labels.requirements or self.name)

    def matches(self, node: Object) -> bool:
        if self.is_empty or not self.labels.matches(node.labels):
            return False
        return all(requirement.accepts(node.name) for requirement in self.name)


NodeTerms = tuple[NodeTerm, ...]
"""Terms of which one must match."""


@derived
def node_terms(selector: Json) -> NodeTerms:
    """The `nodeSelectorTerms` of a node selector."""
    return tuple(map(NodeTerm.of, selector.get("nodeSelectorTerms") or ()))


def required_terms(pod: Json) -> NodeTerms | None:
    """The pod's required node affinity; `None` if it has none."""
    if "affinity" not in pod["spec"]:
        return None
    required = node_affinity_of(pod).get(REQUIRED)
    return None if required is None else node_terms(required)


@derived
def preferred_terms(affinity: Json) -> tuple[tuple[int, NodeTerm], ...]:
    """The preferred terms of a `nodeAffinity`, each after its weight."""
    entries = affinity.get(PREFERRED) or ()
    return tuple((entry["weight"], NodeTerm.of(entry.get("preference") or EMPTY)) for entry in entries)


def node_selector_matches(selector: Json | None, node: Object) -> bool:
    """Whether one of the `nodeSelectorTerms` matches. With no selector, every node does."""
    return selector is None or any(term.matches(node) for term in node_terms(selector))


def suits_node(pod: Json, node: Object) -> bool:
    """Whether both the pod's `nodeSelector` and its required node affinity match."""
    wanted_labels = equality_selector(pod["spec"].get("nodeSelector"))
    return wanted_labels.matches(node.labels) and node_selector_matches(node_affinity_of(pod).get(REQUIRED), node)
