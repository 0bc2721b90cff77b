"""Why a cycle of the descheduler evicted nothing."""

from __future__ import annotations

from collections.abc import Iterator

from harness.core.wording import counted
from harness.descheduler.report import Refusal, Report


def why_idle(report: Report) -> Iterator[str]:
    """What was skipped or had no work, which rules kept the candidates, and which strategies found none."""
    yield from report.notes
    yield from report.errors
    kept: dict[tuple[str, str], list[Refusal]] = {}
    for refusal in report.refusals:
        kept.setdefault((refusal.strategy, refusal.kept_by), []).append(refusal)
    for (strategy, rule), refusals in kept.items():
        example = f"such as {refusals[0].pod}: {refusals[0].reason}"
        yield f"{strategy}: {rule} kept {counted(len(refusals), 'pod')}, {example}"
    explained = {strategy for strategy, _ in kept} | {note.partition(":")[0] for note in report.notes}
    rest = [name for name in dict.fromkeys(report.strategies) if name not in explained]
    if rest and not report.errors:
        yield f"found no pod to evict: {', '.join(rest)}"
    if not report.strategies and not report.notes:
        yield "the policy enables no strategy"
