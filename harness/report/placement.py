"""Why each pod went to its node, or to none, as the action log tells it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from harness.core.action import Action
from harness.model.frozen import dig

_REFUSALS_SHOWN = 3


@dataclass(slots=True)
class _Placement:
    """The scheduler's refusals of one pod, its last scores, and its binding."""

    refusals: dict[str, None] = field(default_factory=dict)
    scored: Action | None = None
    bound: Action | None = None

    def as_data(self) -> dict[str, Any]:
        refusals = list(self.refusals)[-_REFUSALS_SHOWN:]
        if self.bound is None:
            return {"reasons": refusals}
        scores = self.scored.outcome if self.scored and self.scored.node == self.bound.node else {}
        if scores:
            reason = f"That node had the highest score, {sum(scores.values())}; the seed breaks ties."
        elif self.bound.point == "scheduler.bind":
            reason = "No other node was in question, so none was scored."
        else:
            reason = f"It was bound by {self.bound.actor}."
        return {
            "reasons": [*(f"Earlier: {refusal}" for refusal in refusals), reason],
            "scores": sorted(scores.items(), key=lambda entry: -entry[1]),
        }


def placements(actions: Iterable[Action], uids: Collection[str]) -> dict[str, dict[str, Any]]:
    """For each of these pods, the reasons and scores that the timeline shows."""
    found: dict[str, _Placement] = {}
    for action in actions:
        is_relevant = action.point.startswith("scheduler.") or action.point == "api.bind"
        if is_relevant and (uid := dig(action.object, ("metadata", "uid"))) in uids:
            placement = found.setdefault(uid, _Placement())
            if action.failed:
                if action.point != "scheduler.post_filter":
                    refusal = f"{action.node}: {action.outcome}" if action.node else str(action.outcome)
                    placement.refusals[refusal] = None
            elif action.point == "scheduler.score" and isinstance(action.outcome, dict):
                placement.scored = action
            elif action.point.endswith(".bind"):
                placement.bound = placement.bound or action
    return {uid: placement.as_data() for uid, placement in found.items()}
