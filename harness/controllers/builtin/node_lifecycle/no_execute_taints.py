"""Gives nodes that are not ready their `NoExecute` taint, as cautiously as the real node controller does.

Many nodes that fail together suggest a fault of the network, where evictions would only do harm. So each zone has one
node tainted at a time, a zone that is mostly down slows or stops, and when every node is down all lose the taint.
"""

from __future__ import annotations

import math
from collections.abc import Hashable

from harness.api import Api
from harness.controllers.framework.retries import attempt_all
from harness.core.clock import MICROS
from harness.core.workqueue import WorkQueue
from harness.model.conditions import condition_of
from harness.model.frozen import EMPTY, Json
from harness.model.objects import Object
from harness.model.taints import taints_of

USUAL_GAP, SLOW_GAP = 10, 100
"""Seconds between two nodes of a zone."""
UNHEALTHY_SHARE = 0.55
LARGEST_SMALL_ZONE = 50
_KEYS = {"False": "node.kubernetes.io/not-ready", "Unknown": "node.kubernetes.io/unreachable"}
_EXCLUDED = "node.kubernetes.io/exclude-disruption"
_Zone = tuple[str, str]


class NoExecuteTaints:
    """The rate-limited tainting of all zones. Nothing is indexed or watched until a node is not ready."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._queue: WorkQueue[str] = WorkQueue(api.loop, lambda _: self._review())
        self._last_tainted: dict[_Zone, float] = {}  # For each zone with a node down, in the clock's microseconds.

    def notice(self, node: Object) -> None:
        """Take note of a node that is not ready."""
        zone = _zone(node)
        if not self._last_tainted:
            self._api.watch("Node", lambda old, new: self._queue.add(""))
        if zone not in self._last_tainted:
            self._last_tainted[zone] = self._latest_taint(zone)
        self._queue.add("")

    def _review(self) -> None:
        nodes = self._api.index("Node", _groups)
        self._queue.cancel_timer("")
        # A lone node is taken to be a worker whose control plane is healthy, so that the smallest test can evict.
        if len(nodes["down"]) == len(nodes["counted"]) > 1:
            attempt_all(list(nodes["tainted"]), self._untaint)
            return
        for zone, last in self._last_tainted.items():
            node = next(iter(nodes["waiting", zone]), None)
            gap = _gap(len(nodes["down", zone]), len(nodes["counted", zone]))
            if node is None or gap is None:
                continue
            wait = gap - (self._api.clock.micros - last) / MICROS
            if wait > 0:
                self._queue.add_after("", wait)
            else:
                self._taint(node)
                self._last_tainted[zone] = self._api.clock.micros

    def _latest_taint(self, zone: _Zone) -> float:
        """When a node of the zone was last tainted, so that a loaded or forked cluster keeps its pace."""
        taints = [it for node in self._api.index("Node", _groups)["tainted", zone] for it in taints_of(node)]
        ages = [
            self._api.clock.since(it["timeAdded"]) for it in taints if is_not_ready_taint(it) and it.get("timeAdded")
        ]
        return self._api.clock.micros - max(min(ages, default=math.inf), 0) * MICROS

    def _taint(self, node: Object) -> None:
        taint = {"key": not_ready_key(node), "effect": "NoExecute", "timeAdded": self._api.clock.timestamp}
        self._api.patch(node, {"spec": {"taints": [*taints_of(node), taint]}})

    def _untaint(self, node: Object) -> None:
        self._api.patch(
            node, {"spec": {"taints": [it for it in taints_of(node) if not is_not_ready_taint(it)] or None}}
        )


def not_ready_key(node: Object) -> str | None:
    """The key of the taints that a node deserves for not being ready."""
    return _KEYS.get((condition_of(node, "Ready") or EMPTY).get("status", ""))


def is_not_ready_taint(taint: Json) -> bool:
    return taint.get("effect") == "NoExecute" and taint["key"] in _KEYS.values()


def _gap(down: int, size: int) -> int | None:
    """Seconds between two taints in a zone, or `None` for no more. A zone that is all down keeps the usual pace."""
    if not 2 < down < size or down / size < UNHEALTHY_SHARE:
        return USUAL_GAP
    return SLOW_GAP if size > LARGEST_SMALL_ZONE else None


def _zone(node: Object) -> _Zone:
    region, zone = (
        node.labels.get(f"failure-domain.beta.kubernetes.io/{part}", node.labels.get(f"topology.kubernetes.io/{part}"))
        for part in ("region", "zone")
    )
    return region or "", zone or ""


def _groups(node: Object) -> list[Hashable]:
    """Each group that the node is in, for the whole cluster and for its zone."""
    is_counted = _EXCLUDED not in node.labels
    is_down = not_ready_key(node) is not None
    is_tainted = any(map(is_not_ready_taint, taints_of(node)))
    zone = _zone(node)
    groups = {
        "counted": is_counted,
        "down": is_counted and is_down,
        "tainted": is_tainted,
        "waiting": is_down and not is_tainted,
    }
    return [key for group, is_member in groups.items() if is_member for key in (group, (group, zone))]
