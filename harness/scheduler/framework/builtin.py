"""`BuiltIn`: what the default plugins have beyond a user's."""

from collections.abc import Iterable
from typing import Any, ClassVar

from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.config.fields import Fields
from harness.scheduler.framework.cues import Cue
from harness.scheduler.framework.plugin import SchedulerPlugin


class BuiltIn(SchedulerPlugin):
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

    def cues(self, pod: PodInfo) -> Iterable[Cue]:
        """What may help a pod that this plugin refused. A change of the pod itself always may."""
        return ()
