"""Why each pod went to its node, or to none, and why the other nodes lost."""

from __future__ import annotations

from typing import Any

from harness.api import Api
from harness.core.action import Action
from harness.core.wording import abridged
from harness.model import pods
from harness.report.history import History
from harness.report.subjects import Subject
from harness.scheduler.scheduling.choice import Choice

_REFUSALS_SHOWN = 3
_NODES_NAMED = 4


class Placements:
    """The scheduler's refusals of each pod, and its last choice."""

    def __init__(self, api: Api, history: History) -> None:
        self._is_fork = api.journal.forked_at is not None
        self._choices = {each.pod.uid: each for each in api.runtime.log.decisions if isinstance(each, Choice)}
        self._refusals: dict[Subject, dict[str, None]] = {}
        for row in history.rows:
            if isinstance(action := row.entry, Action) and row.subject is not None and _is_refusal(action):
                refusal = f"{action.node}: {action.outcome}" if action.node else str(action.outcome)
                self._refusals.setdefault(row.subject, {})[refusal] = None

    def of(self, subject: Subject) -> dict[str, Any]:
        """Sentences, and the rows of a table of scores."""
        pod = subject.latest
        assert pod is not None
        refusals = list(self._refusals.get(subject, ()))[-_REFUSALS_SHOWN:]
        if not pods.node_name(pod):
            return {"reasons": refusals or [subject.states[-1][1][1] or "No scheduler has tried it."], "scores": []}
        earlier = [f"Earlier: {refusal}" for refusal in refusals]
        choice = self._choices.get(pod.uid)
        if choice is None or choice.node != pods.node_name(pod):
            return {"reasons": [*earlier, self._origin(subject)], "scores": []}
        return {"reasons": [*earlier, _verdict(choice), *_losers(choice)], "scores": _score_table(choice)}

    def _origin(self, subject: Subject) -> str:
        for _, cause, old, new in subject.changes:
            if old is not None and new is not None and pods.node_name(new) and not pods.node_name(old) and cause:
                return f"It was bound by {cause.program or cause.actor}."
        if not subject.was_inherited:
            return "It came with its node; no scheduler chose it."
        return "It had this node when the cluster was forked." if self._is_fork else "That is no longer known."


def _is_refusal(action: Action) -> bool:
    is_scheduling = action.point.startswith("scheduler.") or action.point == "api.bind"
    return action.failed and is_scheduling and action.point != "scheduler.post_filter"


def _verdict(choice: Choice) -> str:
    if choice.scores is None or choice.runner_up is None:
        return "It was the only node that fitted." if choice.refusals else "No other node was in question."
    other, scores = choice.runner_up
    best, second = sum(choice.scores.values()), sum(scores.values())
    ending = f"The runner-up, {other}, had {second}." if second < best else f"So had {other}, and the seed chose."
    return f"Of {choice.feasible} nodes that fitted, it had the highest score, {best}. {ending}"


def _losers(choice: Choice) -> list[str]:
    return [
        f"{abridged([node.name for node in nodes], _NODES_NAMED)}: {status.message} ({plugin})"
        for plugin, status, nodes in choice.refusals
        if status.reasons  # One with none only says that preemption would not help.
    ]


def _score_table(choice: Choice) -> list[list[str]]:
    if choice.scores is None or choice.runner_up is None:
        return []
    other, scores = choice.runner_up
    ranked = sorted(choice.scores.items(), key=lambda entry: -entry[1])
    return [[choice.node, other, ""], *([str(own), str(scores[plugin]), plugin] for plugin, own in ranked)]
