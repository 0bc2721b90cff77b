"""Node selector terms, matched against all nodes at once."""

from typing import NamedTuple

import numpy as np

from harness.model.frozen import Json, derived
from harness.model.node_affinity import REQUIRED, node_affinity_of
from harness.model.objects import Object
from harness.model.selectors import Requirement, Selector, equality_selector
from harness.scheduler.cache.table import accepted
from harness.scheduler.framework import Mask, NodeTable, PodInfo


class NodeTerm(NamedTuple):
    labels: Selector
    name: tuple[Requirement, ...]

    @classmethod
    def of(cls, term: Json) -> "NodeTerm":
        labels = Selector(tuple(map(Requirement.of, term.get("matchExpressions") or ())))
        return cls(labels, tuple(map(Requirement.of, term.get("matchFields") or ())))

    @property
    def is_empty(self) -> bool:
        """Such a term matches no node."""
        return not (self.labels.requirements or self.name)

    def mask(self, nodes: NodeTable) -> Mask:
        mask = ~nodes.everywhere if self.is_empty else nodes.matching(self.labels)
        for requirement in self.name:
            mask = mask & accepted(requirement, nodes.by_name())
        return mask

    def matches(self, node: Object) -> bool:
        return not self.is_empty and self.labels.matches(node.labels) and all(r.accepts(node.name) for r in self.name)


NodeTerms = tuple[NodeTerm, ...]


@derived
def node_terms(selector: Json) -> NodeTerms:
    return tuple(map(NodeTerm.of, selector.get("nodeSelectorTerms") or ()))


def matching_any(terms: NodeTerms, nodes: NodeTable) -> Mask:
    def compute() -> Mask:
        mask = np.zeros(len(nodes), bool)
        for term in terms:
            mask |= term.mask(nodes)
        return mask

    return nodes.memo(("any term", terms), compute)


def required_terms(pod: PodInfo) -> NodeTerms | None:
    required = node_affinity_of(pod.object).get(REQUIRED) if "affinity" in pod.object["spec"] else None
    return None if required is None else node_terms(required)


def wanted_nodes(pod: PodInfo, nodes: NodeTable) -> Mask | None:
    """Those that match the pod's `nodeSelector` and required node affinity; `None` if it has neither."""
    labels, terms = pod.object["spec"].get("nodeSelector"), required_terms(pod)
    mask = nodes.matching(equality_selector(labels)) if labels else None
    if terms is None:
        return mask
    return matching_any(terms, nodes) if mask is None else mask & matching_any(terms, nodes)
