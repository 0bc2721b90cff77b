"""RemovePodsViolatingInterPodAntiAffinity: part pods that must not share a node or a zone."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.pods import anti_affinity_terms, by_rank
from harness.descheduler.scope import ScopeArgs
from harness.model.objects import Object, full_name
from harness.model.pods import node_name
from harness.model.selector_index import LabelIndex


class RemovePodsViolatingInterPodAntiAffinity(DeschedulerPlugin):
    Args = ScopeArgs
    args: ScopeArgs

    def deschedule(self, nodes: Sequence[Object]) -> None:
        pods = {node.name: list(filter(self.args.covers, self.handle.pods_on(node))) for node in nodes}
        neighbours = _Neighbours({node.name: node for node in nodes}, [pod for on in pods.values() for pod in on])
        for on_node in pods.values():
            for pod in by_rank(pod for pod in on_node if "affinity" in pod["spec"]):
                if (conflict := neighbours.conflict(pod)) and self.handle.evict(pod, conflict):
                    neighbours.gone.add(pod.uid)


class _Neighbours:
    """The pods that each distinct term matches, by topology domain."""

    def __init__(self, nodes: Mapping[str, Object], pods: Sequence[Object]) -> None:
        self.gone: set[str] = set()
        self._nodes = nodes
        self._by_label = LabelIndex(pods)
        self._matches: dict[Hashable, dict[str, list[Object]]] = {}

    def conflict(self, pod: Object) -> str | None:
        for term in anti_affinity_terms(pod):
            namespaces, selector, key = term
            if term not in self._matches:
                domains = self._matches[term] = {}
                for namespace in namespaces:
                    for other in self._by_label.select(namespace, selector):
                        domains.setdefault(self._domain(other, key), []).append(other)
            domain = self._domain(pod, key)
            # Pods are evicted from the front, so the ones that are left are found soonest from the back.
            for other in reversed(self._matches[term].get(domain, ())):
                if other.uid != pod.uid and other.uid not in self.gone:
                    return f'it avoids "{selector}", and shares {domain} with {full_name(other)}'
        return None

    def _domain(self, pod: Object, key: str) -> str:
        """A node without the label is a domain of its own."""
        value = self._nodes[node_name(pod)].labels.get(key)
        return node_name(pod) if value is None else f"{key}={value}"
