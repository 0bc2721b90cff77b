"""`WaitingPod`: a pod that has a node, and that plugins hold back from being bound."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from harness.core.clock import format_duration
from harness.core.loop import Loop
from harness.core.status import SUCCESS, Status
from harness.scheduler.cache.pod_info import PodInfo


class WaitingPod:
    """A pod at `permit` or `pre_bind`, with a timer for each plugin that asked it to wait.

    `allow` and `reject` take effect once the caller has returned, so they may be called from anywhere.
    """

    def __init__(
        self, pod: PodInfo, wishes: Mapping[str, Status], loop: Loop, on_end: Callable[[str, Status], object]
    ) -> None:
        self.pod = pod
        self.node = pod.node_name
        self._on_end = on_end
        self._timers = {
            plugin: loop.call_later(wait.timeout, partial(self._time_out, plugin, wait))
            for plugin, wait in wishes.items()
        }

    @property
    def pending_plugins(self) -> list[str]:
        """The plugins that have yet to allow the pod."""
        return list(self._timers)

    def allow(self, plugin: str | None = None) -> None:
        """Give one plugin's consent, or that of all. The pod goes on when none is pending."""
        for name in self.pending_plugins:
            if plugin in (None, name):
                self._timers.pop(name).cancel()
                if not self._timers:
                    self._on_end(name, SUCCESS)

    def reject(self, message: str = "rejected while waiting", plugin: str | None = None) -> None:
        """Give up the node. The pod is unschedulable, as one that `plugin` refused."""
        self.end(plugin or next(iter(self._timers), ""), Status.unschedulable(message))

    def end(self, plugin: str, status: Status) -> None:
        """End the wait with any outcome, unless it has ended already."""
        if self._timers:
            for timer in self._timers.values():
                timer.cancel()
            self._timers = {}
            self._on_end(plugin, status)

    def _time_out(self, plugin: str, wait: Status) -> None:
        minutes, rest = divmod(wait.timeout, 60)
        waited = f"{minutes:.0f}m{format_duration(rest)}" if minutes else format_duration(rest)
        self.reject(wait.message or f"rejected due to timeout after waiting {waited} at plugin {plugin}", plugin)

    def __repr__(self) -> str:
        return f"<WaitingPod {self.pod.namespace}/{self.pod.name} on {self.node}>"
