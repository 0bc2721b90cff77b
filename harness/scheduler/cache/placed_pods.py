"""`PlacedPods`: the pods on all nodes, by everything that plugins look them up by."""

from __future__ import annotations

from harness.model.objects import Key
from harness.model.selector_index import SelectorIndex
from harness.scheduler.cache.node_info import NodeInfo
from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.cache.tallies import QueryTallies, Tallies, Tally
from harness.scheduler.cache.terms import AffinityTerm, TermType

IN_TREE_DISKS = {
    "awsElasticBlockStore": "ebs.csi.aws.com",
    "azureDisk": "disk.csi.azure.com",
    "cinder": "cinder.csi.openstack.org",
    "gcePersistentDisk": "pd.csi.storage.gke.io",
    "portworxVolume": "pxd.portworx.com",
}
"""Sources of volumes that a CSI driver attaches in their stead."""
_ATTACHABLE = frozenset(["persistentVolumeClaim", "ephemeral", *IN_TREE_DISKS])


class PlacedPods:
    """The pods that are bound or assumed, counted for each node by priority, port, claim, selector and term."""

    def __init__(self, nodes: dict[str, NodeInfo]) -> None:
        self.pods: dict[Key, PodInfo] = {}
        self.queries = QueryTallies(self.pods, nodes)
        self.priorities: Tallies[int] = Tallies()
        self.ports: dict[tuple[str, int], Tallies[str]] = {}
        """By protocol and port, and then by address."""
        self.claims: Tallies[Key] = Tallies()
        self.attachable = Tally()
        self.terms: Tallies[AffinityTerm] = Tallies()
        self.repelling: SelectorIndex[tuple[AffinityTerm, Tally]] = SelectorIndex()
        """Placed pods' required anti-affinity terms, each with where its owners are."""
        self.weighing: SelectorIndex[tuple[AffinityTerm, Tally]] = SelectorIndex()
        """Their other terms, which only affect scores."""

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
                index = self.repelling if term.rule is TermType.REPELS else self.weighing
                if change > 0:
                    index.add((term, tally), term.selector)
                else:
                    index.remove((term, tally), term.selector)
        for volume in pod.volumes:
            if not _ATTACHABLE.isdisjoint(volume):
                self.attachable.add(node, change)
            if "persistentVolumeClaim" in volume:
                self.claims.count((pod.namespace, volume["persistentVolumeClaim"]["claimName"]), node, change)
