"""InterPodAffinity: pods that want to be near others, or away from them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from harness.model.decoding import Percentage
from harness.model.frozen import EMPTY, Json, dig
from harness.model.node_affinity import REQUIRED
from harness.model.objects import Object
from harness.model.selector_index import SelectorIndex
from harness.scheduler.cache.tallies import PodQuery, Tally
from harness.scheduler.cache.terms import AffinityTerm, TermType
from harness.scheduler.framework import Column, Mask, NodeTable, PodInfo, Refusal, Status
from harness.scheduler.framework.builtin import BuiltInPlugin, first_only
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint

_NOT_NEAR = Status.unresolvable("node(s) didn't match pod affinity rules")
_TOO_NEAR = Status.unschedulable("node(s) didn't match pod anti-affinity rules")
_UNWELCOME = Status.unschedulable("node(s) didn't satisfy existing pods anti-affinity rules")


@dataclass(frozen=True)
class InterPodAffinityArgs:
    hard_pod_affinity_weight: Percentage = 1
    ignore_preferred_terms_of_existing_pods: bool = False


class InterPodAffinity(BuiltInPlugin):
    weight = 2
    also_at = ("preFilter", "preScore")
    Args = InterPodAffinityArgs
    args: InterPodAffinityArgs

    def setup(self) -> None:
        self._namespaces = self.handle.api.objects("Namespace")

    def filter_nodes(self, pod: PodInfo, nodes: NodeTable) -> Sequence[Refusal]:
        if not (pod.terms or nodes.placed.terms or nodes.altered):
            return ()
        refusals: list[Refusal] = []
        if attractions := [term for term in pod.terms if term.rule is TermType.ATTRACTS]:
            refusals.append((~self._near(pod, attractions, nodes), _NOT_NEAR))
        repulsions = [term for term in pod.terms if term.rule is TermType.REPELS]
        refusals += [(_in_domain(self._query(term), term.topology_key, nodes) > 0, _TOO_NEAR) for term in repulsions]
        refusals += [(owners > 0, _UNWELCOME) for owners in self._repelling_owners(pod, nodes)]
        return first_only(refusals)

    def score_nodes(self, pod: PodInfo, nodes: NodeTable, feasible: Mask) -> Column | None:
        if not (pod.terms or nodes.placed.terms):
            return None
        pulls: list[tuple[int, str, PodQuery | Tally]] = [
            (term.weight, term.topology_key, self._query(term)) for term in pod.terms if term.rule is TermType.PREFERS
        ]
        if self.args.ignore_preferred_terms_of_existing_pods and not pulls:
            return None
        for term, owners in self._terms_about(pod, nodes.placed.weighing):
            weight = self.args.hard_pod_affinity_weight if term.rule is TermType.ATTRACTS else term.weight
            if weight:
                pulls.append((weight, term.topology_key, owners))
        if not pulls:
            return None
        raw = np.add.reduce([weight * nodes.by_label(key).pooled(nodes.counts(pods)) for weight, key, pods in pulls])
        values = raw[feasible]
        lowest, highest = values.min(), values.max()
        return np.floor(100 * ((raw - lowest) / (highest - lowest))) if highest > lowest else np.zeros(len(nodes))

    def hints(self, pod: PodInfo) -> Iterator[QueueingHint]:
        yield from map(
            QueueingHint,
            (ClusterEvent.NODE_ADDED, ClusterEvent.NODE_REMOVED, ClusterEvent.NODE_LABELS, ClusterEvent.NAMESPACE),
        )
        yield QueueingHint(ClusterEvent.POD_LEFT, test=_repels_any)
        for term in pod.terms:
            if term.rule is not TermType.PREFERS:
                yield QueueingHint(ClusterEvent.POD_LEFT, term.selector)
            if term.rule is TermType.ATTRACTS:
                yield QueueingHint(ClusterEvent.POD_PLACED, term.selector)

    def _query(self, term: AffinityTerm) -> PodQuery:
        """For a term of the incoming pod."""
        by_labels = term.namespace_selector
        if by_labels is None:
            return PodQuery(term.selector, frozenset(term.namespaces))
        if by_labels.matches(EMPTY):  # Upstream tries it on no labels at all, so `NotIn` excludes nothing.
            return PodQuery(term.selector, None)
        chosen = [namespace.name for namespace in self._namespaces.values() if by_labels.matches(namespace.labels)]
        return PodQuery(term.selector, frozenset([*term.namespaces, *chosen]))

    def _near(self, pod: PodInfo, terms: Sequence[AffinityTerm], nodes: NodeTable) -> Mask:
        """Only a pod that matches all terms counts."""
        query = self._query(terms[0])
        for term in terms[1:]:
            query = query.narrowed(self._query(term))
        keys = [nodes.by_label(term.topology_key).present for term in terms]
        near: Mask = np.logical_and.reduce([_in_domain(query, term.topology_key, nodes) > 0 for term in terms])
        if query.matches(pod):
            # The first of a group that wants to be together may go anywhere, or none ever could.
            anywhere = nodes.counts(query)[np.logical_or.reduce(keys)].sum() + nodes.change_in(query.matches)
            near |= (anywhere == 0) & np.logical_and.reduce(keys)
        return near

    def _terms_about(
        self, pod: PodInfo, terms: SelectorIndex[tuple[AffinityTerm, Tally]]
    ) -> list[tuple[AffinityTerm, Tally]]:
        if not (selecting := terms.matching(pod.labels)):
            return selecting
        labels = self._labels_of_namespace(pod)
        return [entry for entry in selecting if entry[0].covers(pod.key[0], labels)]

    def _repelling_owners(self, pod: PodInfo, nodes: NodeTable) -> list[Column]:
        """For each anti-affinity term that is about the pod, how many of its owners are in each node's domain."""
        terms = self._terms_about(pod, nodes.placed.repelling)
        counts = [nodes.by_label(term.topology_key).pooled(nodes.counts(owners)) for term, owners in terms]
        if not nodes.altered:
            return counts
        by_term = {term: own for (term, _), own in zip(terms, counts, strict=True)}
        labels = self._labels_of_namespace(pod)
        for term in (term for node in nodes.altered.values() for other in node.added for term in other.terms):
            if (
                term.rule is TermType.REPELS
                and term.covers(pod.namespace, labels)
                and term.selector.matches(pod.labels)
            ):
                by_term.setdefault(term, np.zeros(len(nodes)))
        return [own + _change_in_owners(term, nodes) for term, own in by_term.items()]

    def _labels_of_namespace(self, pod: PodInfo) -> Json:
        namespace = self._namespaces.get(("", pod.key[0]))
        return EMPTY if namespace is None else namespace.labels


def _change_in_owners(term: AffinityTerm, nodes: NodeTable) -> Column:
    return nodes.by_label(term.topology_key).present * nodes.change_in(lambda other: other.terms.count(term))


def _in_domain(query: PodQuery, key: str, nodes: NodeTable) -> Column:
    """How many such pods are in each node's domain."""
    domains = nodes.by_label(key)
    counts = domains.pooled(nodes.counts(query))
    return counts + domains.present * nodes.change_in(query.matches) if nodes.altered else counts


def _repels_any(pod: Object, _: None) -> bool:
    return bool(dig(pod, ("spec", "affinity", "podAntiAffinity", REQUIRED)))
