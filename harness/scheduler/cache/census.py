"""`Census`: the pods on all nodes, by everything that plugins look them up by."""

from harness.model.frozen import Json
from harness.model.objects import Key
from harness.scheduler.cache.node_info import NodeInfo
from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.cache.selector_index import SelectorIndex
from harness.scheduler.cache.tallies import QueryTallies, Tallies, Tally
from harness.scheduler.cache.terms import Term


class Census:
    def __init__(self, nodes: dict[str, NodeInfo]) -> None:
        self.pods: dict[Key, PodInfo] = {}
        self.queries = QueryTallies(self.pods, nodes)
        self.priorities: Tallies[int] = Tallies()
        self.ports: dict[tuple[str, int], Tallies[str]] = {}
        """By protocol and port, and then by address."""
        self.claims: Tallies[Key] = Tallies()
        self.claim_counts = Tally()
        self.terms: Tallies[Term] = Tallies()
        self._term_index: SelectorIndex[tuple[Term, Tally]] = SelectorIndex()

    def terms_selecting(self, labels: Json) -> list[tuple[Term, Tally]]:
        """Placed pods' affinity terms whose selector matches, each with where its owners are."""
        return self._term_index.matching(labels)

    def count(self, pod: PodInfo, node: NodeInfo, change: int) -> None:
        """`change` is 1 for a pod that comes, and -1 for one that goes."""
        if change > 0:
            self.pods[pod.key] = pod
        else:
            del self.pods[pod.key]
        self.queries.count(pod, node, change)
        self.priorities.count(pod.priority, node, change)
        for protocol, port, address in pod.host_ports:
            self.ports.setdefault((protocol, port), Tallies()).count(address, node, change)
        for term in pod.terms:
            if (tally := self.terms.count(term, node, change)) is not None:
                (self._term_index.add if change > 0 else self._term_index.remove)((term, tally), term.selector)
        for volume in pod.volumes:
            if "persistentVolumeClaim" in volume or "ephemeral" in volume:
                self.claim_counts.add(node, change)
            if "persistentVolumeClaim" in volume:
                self.claims.count((pod.namespace, volume["persistentVolumeClaim"]["claimName"]), node, change)
