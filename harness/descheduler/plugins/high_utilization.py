"""HighNodeUtilization: empty the idle nodes, in the hope that their pods are packed onto the others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from harness.descheduler.plugin import DeschedulerPlugin
from harness.descheduler.plugins.utilization import Mover, Usage, UtilizationArgs, describe, too_few
from harness.model.frozen import dig
from harness.model.nodes import is_cordoned
from harness.model.objects import Object


@dataclass(frozen=True, kw_only=True)
class HighNodeUtilizationArgs(UtilizationArgs):
    eviction_modes: tuple[Literal["OnlyThresholdingResources"], ...] = ()


class HighNodeUtilization(DeschedulerPlugin):
    Args = HighNodeUtilizationArgs
    args: HighNodeUtilizationArgs

    def balance(self, nodes: Sequence[Object]) -> None:
        thresholds = self.args.thresholds
        usages = [Usage(node, self.handle.pods_on(node), thresholds) for node in nodes]
        sources = [usage for usage in usages if usage.is_within(thresholds)]
        destinations = [usage for usage in usages if not usage.is_within(thresholds) and not is_cordoned(usage.node)]
        idle = too_few(len(sources), self.args, thresholds)
        if idle or not destinations:
            self.handle.note(idle or f"no schedulable node is above {describe(thresholds)}, to take the pods")
            return
        mover = Mover(self.handle, self.args, destinations, {})
        for source in sorted(sources, key=Usage.size):
            mover.drain(source, filter(self._is_movable, source.pods), partial(self._idleness, source))

    def _idleness(self, source: Usage, pod: Object) -> str:
        actual = describe({name: source.percent(name) for name in self.args.thresholds})
        return f"{source.node.name} is at {actual}, within the threshold of {describe(self.args.thresholds)}"

    def _is_movable(self, pod: Object) -> bool:
        containers = (*pod["spec"]["containers"], *(pod["spec"].get("initContainers") or ()))
        requested = (name for container in containers for name in dig(container, ("resources", "requests")) or ())
        if not self.args.eviction_modes or any(name in self.args.thresholds for name in requested):
            return True
        self.handle.keep(pod, "evictionModes", f"it requests none of {', '.join(self.args.thresholds)}")
        return False
