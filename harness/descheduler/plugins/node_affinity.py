"""RemovePodsViolatingNodeAffinity: evict pods from nodes that they no longer ask for, or prefer less."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.core.errors import ConfigError, suggestion
from harness.descheduler.handle import Candidate
from harness.descheduler.nodes import NodeNames
from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.scope import ScopeArgs
from harness.model.node_affinity import PREFERRED, REQUIRED, node_affinity_of
from harness.model.objects import Object
from harness.model.partition import Mask
from harness.model.pods import node_name


@dataclass(frozen=True)
class RemovePodsViolatingNodeAffinityArgs(ScopeArgs):
    node_affinity_type: tuple[str, ...] = ()

    def validate(self) -> None:
        super().validate()
        if not self.node_affinity_type:
            raise ConfigError(f"nodeAffinityType: must list {REQUIRED}, {PREFERRED} or both")


class RemovePodsViolatingNodeAffinity(DeschedulerPlugin):
    Args = RemovePodsViolatingNodeAffinityArgs
    args: RemovePodsViolatingNodeAffinityArgs

    def prepare(self) -> None:
        for kind in self.args.node_affinity_type:
            if kind not in (REQUIRED, PREFERRED):
                hint = suggestion(kind, (REQUIRED, PREFERRED)) or f"; the types are {REQUIRED} and {PREFERRED}"
                problem = f'the nodeAffinityType "{kind}" of "{self.handle.profile}" is ignored{hint}'
                self.handle.cycle.policy.warn("profiles", problem)

    def deschedule(self, nodes: Sequence[Object]) -> None:
        among = self.handle.cycle.table.mask_of(node.name for node in nodes)
        checks = {REQUIRED: self._check_required, PREFERRED: self._check_preferred}
        for kind in self.args.node_affinity_type:
            if kind not in checks:
                continue
            for node in nodes:
                self.handle.evict_all(each for pod in self._having(kind, node) for each in checks[kind](pod, among))

    def _having(self, kind: str, node: Object) -> Iterator[Object]:
        for pod in self.handle.pods_on(node):
            if node_affinity_of(pod).get(kind) not in (None, []) and self.args.covers(pod):
                yield pod

    def _check_required(self, pod: Object, among: Mask) -> Iterator[Candidate]:
        table = self.handle.cycle.table
        suited = table.suited(pod)
        if not suited[table.rows[node_name(pod)]]:
            reason = "its node does not match its required node affinity or node selector"
            yield from self._if_it_fits(pod, among, reason, NodeNames(table, lambda: suited))

    def _check_preferred(self, pod: Object, among: Mask) -> Iterator[Candidate]:
        table = self.handle.cycle.table
        weights = table.preference(pod)
        own = int(weights[table.rows[node_name(pod)]])
        best = table.remember(("best", id(weights)), lambda: int(weights[among].max()))
        if best > own:
            reason = f"its preferred node affinity weighs {own} on its node, and {best} on the best"
            yield from self._if_it_fits(pod, among, reason, NodeNames(table, lambda: among & (weights > own)))

    def _if_it_fits(self, pod: Object, among: Mask, reason: str, targets: NodeNames) -> Iterator[Candidate]:
        fit = self.handle.cycle.fit
        if fit.on_own_node(pod) or fit.elsewhere(pod, among):
            yield Candidate(pod, reason, targets)
        elif self.handle.admit(pod):
            self.handle.keep(pod, "nodeFit", f"it fits no node ({fit.obstacles(pod, among)})")
