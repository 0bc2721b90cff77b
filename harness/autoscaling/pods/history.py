"""`History`: what an autoscaler has lately recommended and done, and how that damps its next step.

Times are seconds on the cluster's clock. An entry that is exactly as old as its window has expired, because the real
controller's syncs are always a little more than a period apart.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.model.frozen import Json

DEFAULT_WINDOW = 300
"""For scaling down."""


class Entry(NamedTuple):
    time: float
    replicas: int


@dataclass
class History:
    """The recommendations and the changes of scale of one autoscaler."""

    recommendations: list[Entry] = field(default_factory=list)
    changes: list[Entry] = field(default_factory=list)
    """Replicas that were added, or if negative removed."""

    def copy(self) -> History:
        return History(list(self.recommendations), list(self.changes))

    def stabilize(self, spec: Json, current: int, proposed: int, now: float) -> int:
        """Note a recommendation, and return the smallest move on which all of those in the windows agree."""
        behavior = spec.get("behavior")
        self.recommendations = _within(self.recommendations, memory(spec), now)
        earlier = self.recommendations
        self.recommendations = [*earlier, Entry(now, proposed)]
        up, down = _windows(spec)
        highest = max([proposed, *(entry.replicas for entry in _within(earlier, down, now))])
        if behavior is None:
            return highest
        lowest = min([proposed, *(entry.replicas for entry in _within(earlier, up, now))])
        return min(max(current, lowest), highest)

    def limit(self, spec: Json, current: int, wanted: int, now: float) -> tuple[int, str]:
        """The nearest count that the bounds and the policies allow, and the reason for the condition ScalingLimited."""
        behavior = spec.get("behavior")
        if behavior is None:
            fewest = 0
            most = max(2 * current, 4)
        else:
            fewest = min(self._allowed(behavior["scaleDown"], current, -1, now), current)
            most = max(self._allowed(behavior["scaleUp"], current, 1, now), current)
        if wanted > min(most, spec["maxReplicas"]):
            return (most, "ScaleUpLimit") if most < spec["maxReplicas"] else (spec["maxReplicas"], "TooManyReplicas")
        least = spec.get("minReplicas", 1)
        if wanted < max(fewest, least):
            return (fewest, "ScaleDownLimit") if fewest > least else (least, "TooFewReplicas")
        return wanted, "DesiredWithinRange"

    def note_change(self, spec: Json, change: int, now: float) -> None:
        behavior = spec.get("behavior")
        if behavior is None:
            return
        # A change takes the place of one in the same direction that its own policies have forgotten.
        longest = _longest_period(behavior["scaleUp" if change > 0 else "scaleDown"])
        outdated = [old for old in self.changes if (old.replicas > 0) == (change > 0) and now - old.time >= longest]
        if outdated:
            self.changes.remove(outdated[-1])
        self.changes.append(Entry(now, change))

    def _allowed(self, rules: Json, current: int, direction: int, now: float) -> int:
        if rules.get("selectPolicy") == "Disabled":
            return current
        counts: list[int] = []
        for policy in rules["policies"]:
            start = current - sum(entry.replicas for entry in _within(self.changes, policy["periodSeconds"], now))
            if policy["type"] == "Pods":
                counts.append(start + direction * policy["value"])
            else:
                exact = start * (1 + direction * policy["value"] / 100)
                counts.append(math.ceil(exact) if direction > 0 else int(exact))
        takes_the_boldest = rules.get("selectPolicy") != "Min"
        return max(counts) if takes_the_boldest == (direction > 0) else min(counts)


def memory(spec: Json) -> int:
    """For how many seconds the past can sway an autoscaler."""
    return max([*_windows(spec), *map(_longest_period, (spec.get("behavior") or {}).values())])


def _windows(spec: Json) -> tuple[int, int]:
    behavior = spec.get("behavior")
    if behavior is None:
        return 0, DEFAULT_WINDOW
    key = "stabilizationWindowSeconds"
    return behavior["scaleUp"].get(key, 0), behavior["scaleDown"].get(key, DEFAULT_WINDOW)


def _longest_period(rules: Json) -> int:
    return max((policy["periodSeconds"] for policy in rules["policies"]), default=0)


def _within(entries: list[Entry], window: float, now: float) -> list[Entry]:
    return [entry for entry in entries if round(now - entry.time, 6) < window]
