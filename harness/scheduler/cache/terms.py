"""Pod affinity and anti-affinity terms, in a form that is equal for equal terms."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from harness.model.frozen import EMPTY, Json, derived
from harness.model.node_affinity import PREFERRED, REQUIRED
from harness.model.selectors import Selector, label_selector

_MOST_NAMESPACES = 1024


class TermType(StrEnum):
    """What a term does."""

    ATTRACTS = "required affinity"
    REPELS = "required anti-affinity"
    PREFERS = "preferred affinity or anti-affinity"


class AffinityTerm(NamedTuple):
    """One pod affinity or anti-affinity term."""

    rule: TermType
    weight: int
    """Of a preferred term; negative for anti-affinity."""
    topology_key: str
    selector: Selector
    namespaces: tuple[str, ...]
    namespace_selector: Selector | None

    def covers(self, namespace: str, labels: Mapping[str, str]) -> bool:
        """Whether the term is about the namespace that has this name and these labels."""
        return namespace in self.namespaces or (
            self.namespace_selector is not None and self.namespace_selector.matches(labels)
        )


def affinity_terms(affinity: Json, namespace: str) -> tuple[AffinityTerm, ...]:
    """The terms in the `spec.affinity` of a pod of this namespace."""
    known = _terms_by_namespace(affinity)
    if namespace not in known:
        if len(known) >= _MOST_NAMESPACES:
            known.clear()
        known[namespace] = _read_terms(affinity, namespace)
    return known[namespace]


@derived
def _terms_by_namespace(affinity: Json) -> dict[str, tuple[AffinityTerm, ...]]:
    """Replicas share their `affinity`, and so its terms: those are then compared by identity."""
    return {}


def _read_terms(affinity: Json, namespace: str) -> tuple[AffinityTerm, ...]:
    terms: list[AffinityTerm] = []
    for field, rule, sign in (("podAffinity", TermType.ATTRACTS, 1), ("podAntiAffinity", TermType.REPELS, -1)):
        section = affinity.get(field) or EMPTY
        terms += [_term(rule, 0, term, namespace) for term in section.get(REQUIRED) or ()]
        terms += [
            _term(TermType.PREFERS, sign * entry["weight"], entry["podAffinityTerm"], namespace)
            for entry in section.get(PREFERRED) or ()
        ]
    return tuple(terms)


def _term(rule: TermType, weight: int, term: Json, namespace: str) -> AffinityTerm:
    by_labels = term.get("namespaceSelector")
    namespaces = tuple(term.get("namespaces") or ((namespace,) if by_labels is None else ()))
    selector = label_selector(term.get("labelSelector"))
    namespace_selector = None if by_labels is None else label_selector(by_labels)
    return AffinityTerm(rule, weight, term.get("topologyKey", ""), selector, namespaces, namespace_selector)
