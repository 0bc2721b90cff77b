"""RemovePodsViolatingNodeTaints: evict pods from nodes that were tainted after they came."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from harness.core.errors import ConfigError
from harness.descheduler.handle import Candidate
from harness.descheduler.nodes import NodeNames, taint_text
from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.scope import ScopeArgs
from harness.model.frozen import Json
from harness.model.objects import Object
from harness.model.taints import taints_of, tolerations_of, untolerated


@dataclass(frozen=True)
class RemovePodsViolatingNodeTaintsArgs(ScopeArgs):
    include_prefer_no_schedule: bool = False
    excluded_taints: tuple[str, ...] = ()
    included_taints: tuple[str, ...] | None = None

    def validate(self) -> None:
        super().validate()
        if self.excluded_taints and self.included_taints:
            raise ConfigError("includedTaints: can't be combined with excludedTaints")

    def counts(self, taint: Json) -> bool:
        spellings = {taint["key"], f"{taint['key']}={taint['value']}"} if taint.get("value") else {taint["key"]}
        is_included = self.included_taints is None or not spellings.isdisjoint(self.included_taints)
        return is_included and spellings.isdisjoint(self.excluded_taints)


class RemovePodsViolatingNodeTaints(DeschedulerPlugin):
    Args = RemovePodsViolatingNodeTaintsArgs
    args: RemovePodsViolatingNodeTaintsArgs

    def deschedule(self, nodes: Sequence[Object]) -> None:
        for node in nodes:
            self.handle.evict_all(self._candidates(node))

    def _candidates(self, node: Object) -> Iterator[Candidate]:
        # NoExecute is left to the taint eviction controller.
        effects = ["NoSchedule", "PreferNoSchedule"] if self.args.include_prefer_no_schedule else ["NoSchedule"]
        table = self.handle.cycle.table
        taints = [taint for taint in taints_of(node) if self.args.counts(taint)]
        if not taints:
            return
        for pod in self.handle.pods_on(node):
            if self.args.covers(pod) and (violated := untolerated(taints, tolerations_of(pod), effects)):
                reason = f"it does not tolerate the taint {', '.join(map(taint_text, violated))}"
                yield Candidate(pod, reason, NodeNames(table, partial(table.tolerated, pod)))
