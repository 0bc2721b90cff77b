"""Node selector terms, matched against all nodes at once."""

from __future__ import annotations

import numpy as np

from harness.model.node_affinity import NodeTerm, NodeTerms, required_terms
from harness.model.selectors import equality_selector
from harness.scheduler.framework import Mask, NodeTable, PodInfo


def matching_term(term: NodeTerm, nodes: NodeTable) -> Mask:
    mask = ~nodes.everywhere if term.is_empty else nodes.matching(term.labels)
    for requirement in term.name:
        mask = mask & nodes.by_name().accepted_by(requirement)
    return mask


def matching_any(terms: NodeTerms, nodes: NodeTable) -> Mask:
    def compute() -> Mask:
        mask = np.zeros(len(nodes), bool)
        for term in terms:
            mask |= matching_term(term, nodes)
        return mask

    return nodes.memo(("any term", terms), compute)


def wanted_nodes(pod: PodInfo, nodes: NodeTable) -> Mask | None:
    """Those that match the pod's `nodeSelector` and required node affinity; `None` if it has neither."""
    labels = pod.object["spec"].get("nodeSelector")
    mask = nodes.matching(equality_selector(labels)) if labels else None
    terms = required_terms(pod.object)
    if terms is None:
        return mask
    return matching_any(terms, nodes) if mask is None else mask & matching_any(terms, nodes)
