"""Why a loop is one: what the scheduler does with the next replacement, against what the strategy hopes for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from harness.scheduler import Decision
from harness.what_if.result import Loop, Move

MOST_NODES = 10
"""Of a large cluster, a loop keeps the scores and refusals of this many nodes, besides those that it is about."""


def explain_loop(moves: Sequence[Move], targets: Sequence[str], decision: Decision) -> Loop:
    """`targets` are the nodes where the strategy wants the pods, if it says."""
    last = moves[-1]
    wanted = set(targets)
    ranked = sorted(decision.feasible, key=lambda node: -sum(decision.scores.get(node, {}).values()))
    chosen = next((node for node in decision.best if node not in wanted), None) or next(iter(decision.best), None)
    rival = next((node for node in ranked if node in wanted), None)
    rejected = {node: str(why) for node, why in decision.rejected.items() if node in wanted or not wanted}
    if chosen is None:
        cause = f"its replacement fits no node while the old pod terminates ({decision.message})"
        if last.to_node == last.from_node:
            cause += f", and then takes its place on {last.to_node}"
    elif rival is None and rejected and wanted:
        cause = f"the nodes that the strategy counts on refuse it ({_tally(rejected)}), so it goes to {chosen}"
    elif rival is None or chosen in wanted:
        cause = f"the scheduler puts it on {_with_scores(chosen, decision)}, where it is evicted in its turn"
    elif not decision.scores:
        cause = f"its scheduler has no scores, and takes {chosen} before {rival}, where the strategy wants it"
    else:
        cause = _comparison(chosen, rival, decision.scores)
    shown = {*ranked[:MOST_NODES], chosen, rival, last.from_node}
    scores = {node: decision.scores[node] for node in ranked if node in shown and node in decision.scores}
    return Loop(
        last.workload, last.kind, last.strategy, moves, cause, scores, dict(list(rejected.items())[:MOST_NODES])
    )


def _tally(rejected: Mapping[str, str]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in Counter(rejected.values()).most_common(3))


def _with_scores(node: str, decision: Decision) -> str:
    """The node, with the scores in which it differs from others."""
    own = decision.scores.get(node, {})
    telling = [name for name in own if any(other[name] != own[name] for other in decision.scores.values())]
    scores = ", ".join(f"{name} {own[name]}" for name in telling)
    return f"{node} ({scores})" if scores else node


def _comparison(chosen: str, rival: str, scores: Mapping[str, Mapping[str, int]]) -> str:
    ours = scores[chosen]
    theirs = scores[rival]
    totals = sum(ours.values()), sum(theirs.values())
    if totals[0] == totals[1]:
        return f"the scheduler scores {chosen} as high as {rival} ({totals[0]}), where the strategy wants it"
    leads = sorted((name for name in ours if ours[name] > theirs[name]), key=lambda name: theirs[name] - ours[name])
    details = ", ".join(f"{name} {ours[name]} to {theirs[name]}" for name in leads)
    return (
        f"the scheduler prefers {chosen} ({totals[0]}) to {rival} ({totals[1]}), where the strategy wants it: {details}"
    )
