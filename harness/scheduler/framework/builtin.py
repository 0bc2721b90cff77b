"""`BuiltInPlugin`: what the default plugins have beyond a user's."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.config.fields import Fields
from harness.scheduler.framework.hints import QueueingHint
from harness.scheduler.framework.plugin import Refusal, SchedulerPlugin


class BuiltInPlugin(SchedulerPlugin):
    weight: ClassVar[int] = 1
    """In the default profile."""
    also_at: ClassVar[tuple[str, ...]] = ()
    """Points at which upstream's plugin prepares work that ours does in one go. A configuration may name them."""

    def __init__(self, args: Any = None) -> None:
        self.args = args

    @staticmethod
    def parse_args(args: Fields) -> Any:
        """Check and default the plugin's entry in `pluginConfig`."""
        return None

    def hints(self, pod: PodInfo) -> Iterable[QueueingHint]:
        """What may help a pod that this plugin refused. A change of the pod itself, or of taints, always may."""
        return ()


def first_only(refusals: Sequence[Refusal]) -> Sequence[Refusal]:
    """For a plugin that gives a node one reason: the first that applies."""
    if len(refusals) < 2:
        return refusals
    kept, taken = [refusals[0]], refusals[0][0]
    for mask, status in refusals[1:]:
        kept.append((mask > taken, status))
        taken = taken | mask
    return kept
