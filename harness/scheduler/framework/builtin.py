"""`BuiltInPlugin`: what the default plugins have beyond a user's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from harness.model.decoding import decode
from harness.model.frozen import Json
from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.framework.hints import QueueingHint
from harness.scheduler.framework.plugin import Refusal, SchedulerPlugin


class BuiltInPlugin(SchedulerPlugin):
    """The base class of the default plugins, whose results the scheduler takes unchecked."""

    weight: ClassVar[int] = 1
    """In the default profile."""
    also_at: ClassVar[tuple[str, ...]] = ()
    """Points at which upstream's plugin prepares work that ours does in one go. A configuration may name them."""
    scores_by_load: ClassVar[bool] = False
    """Its score for a node follows from the pod's requests and the node's `load`."""
    Args: ClassVar[type | None] = None
    """The class of its arguments, if it takes any. Called with nothing, it gives the defaults."""

    @classmethod
    def read_args(cls, content: Json, path: str) -> Any:
        """From its entry in `pluginConfig`. Raises `FieldError`."""
        return None if cls.Args is None else decode(cls.Args, content, path)

    def __init__(self, args: Any = None) -> None:
        self.args = args

    def hints(self, pod: PodInfo) -> Iterable[QueueingHint]:
        """What may help a pod that this plugin refused. A change of the pod itself, or of taints, always may."""
        return ()


def first_only(refusals: Sequence[Refusal]) -> Sequence[Refusal]:
    """For a plugin that gives a node one reason: the first that applies."""
    if len(refusals) < 2:
        return refusals
    kept = [refusals[0]]
    taken = refusals[0][0]
    for mask, status in refusals[1:]:
        kept.append((mask & ~taken, status))
        taken = taken | mask
    return kept
