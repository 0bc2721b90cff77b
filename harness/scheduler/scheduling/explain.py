"""A dry run of the scheduling cycle, as a `Decision`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from harness.core.errors import Failure
from harness.core.status import Code
from harness.model.frozen import replace
from harness.model.objects import Object, full_name
from harness.scheduler.cache.cache import Cache
from harness.scheduler.decision import Decision, Rejection
from harness.scheduler.framework import Handle, PodInfo
from harness.scheduler.profiles.profile import SchedulerProfile
from harness.scheduler.scheduling.attempt import Attempt
from harness.scheduler.scheduling.cycle import CycleResult, decide


def explain(pod: Object, profile: SchedulerProfile, cache: Cache, start: int) -> Decision:
    if pod["spec"].get("nodeName"):
        pod = replace(pod, spec=replace(pod["spec"], nodeName=None), status=None)
    attempt = Attempt(PodInfo(pod), profile)
    cache.current()
    with dry_run(profile.handle), cache.without(attempt.pod.key):
        if refusals := attempt.vote("pre_enqueue", attempt.begin("pre_enqueue")):
            _, status = refusals[0]
            return Decision(full_name(pod), message=str(status))
        try:
            return _decision(full_name(pod), decide(attempt, cache, start))
        except Failure as failure:
            return Decision(full_name(pod), message=str(failure))


@contextmanager
def dry_run(handle: Handle) -> Iterator[None]:
    """Plugins are told, and what they write is undone."""
    was_dry = handle.dry_run
    handle.dry_run = True
    try:
        with handle.api.dry_run():
            yield
    finally:
        handle.dry_run = was_dry


def _decision(pod: str, outcome: CycleResult) -> Decision:
    diagnosis = outcome.diagnosis
    scores = outcome.scores
    nomination = outcome.nomination

    def by_name(rows: Iterable[int]) -> dict[str, int]:
        return dict(sorted((diagnosis.nodes.rows[row].name, row) for row in rows))

    feasible = by_name(np.flatnonzero(diagnosis.feasible).tolist())
    return Decision(
        pod,
        feasible=list(feasible),
        best=list(by_name(scores.best()) if scores else feasible),
        rejected={
            node: Rejection.of(plugin, status.reasons, resolvable=status.code is not Code.UNRESOLVABLE)
            for node, (plugin, status) in diagnosis.by_node.items()
        },
        scores={name: scores.of(row) for name, row in feasible.items()} if scores else {},
        message=outcome.message,
        nominated_node=nomination.node if nomination else None,
        victims=sorted(full_name(victim.object) for victim in nomination.victims) if nomination else [],
    )
