"""Making a change to a running cluster, and watching what follows."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from harness.agent import DrainError
from harness.cluster import Cluster, wiring_of
from harness.controllers.builtin.daemonset.placement import target_node
from harness.core.clock import format_duration
from harness.core.wording import abridged, counted
from harness.dumps import stand_ins
from harness.dumps.workloads import Workload, owner_uid, workload_of
from harness.model import pods
from harness.model.manifests import Manifest
from harness.model.objects import Object, is_terminating
from harness.rehearsal import findings
from harness.rehearsal.availability import Availability
from harness.rehearsal.outcome import Blocked, Outcome, Refused
from harness.rehearsal.preparing import apply_with_assumptions

_MOST_NAMED = 4
_QUIET_SECONDS = 60
"""A cluster in which a pod was removed this shortly before the end has not come to rest."""


@dataclass(frozen=True, slots=True)
class Change:
    """Manifests to apply, then nodes that fail, then nodes to drain. Lengths of time are in seconds."""

    apply: Sequence[Manifest]
    fail: Sequence[str]
    drain: Sequence[str]
    starts_in: float
    """How long each new container takes to start."""
    drain_timeout: float
    """For each node."""
    watch: float
    """How long the cluster runs after each of the three."""

    def __str__(self) -> str:
        parts = [f"applying {counted(len(self.apply), 'object')}"] if self.apply else []
        if self.fail:
            parts.append(f"losing {abridged(self.fail, _MOST_NAMED)}")
        if self.drain:
            parts.append(f"draining {abridged(self.drain, _MOST_NAMED)}")
        text = ", then ".join(parts)
        return text[0].upper() + text[1:]


class Rehearsal:
    """One change to a cluster that has settled, and in which every component runs."""

    def __init__(self, cluster: Cluster, change: Change, installed: Collection[Workload]) -> None:
        """What was wrong before the change does not count, except of the workloads that we have `installed`."""
        self._cluster = cluster
        self._change = change
        wiring = wiring_of(cluster)
        self._api = wiring.api
        self._removed = 0
        self._last_removal = -math.inf
        assert wiring.agents is not None
        cluster.image("*", starts_in=change.starts_in)
        # A real pod still holds its resources when its replacement is scheduled, and a Job's replacement needs room.
        wiring.agents.slow_down_stops()
        running_jobs = {job.uid for job in self._api.objects("Job").values()}
        wiring.agents.keep_running(lambda pod: owner_uid(pod) in running_jobs)
        self._stand_ins = stand_ins.StandIns(self._api, ())
        self._notes = self._stand_ins.prepare()
        cluster.settle()
        pending = [workload_of(self._api, pod) for pod in findings.pending_pods(self._api)]
        refused = findings.refusals(self._api)
        self._pending_before = Counter(workload for workload in pending if workload not in installed)
        self._refused_before = {workload: reason for workload, reason in refused.items() if workload not in installed}
        if short := sorted({workload.name for workload in (*pending, *refused) if workload in installed}):
            self._notes.append(f"short of pods even before the change: {abridged(short, _MOST_NAMED)}")
        self._availability = Availability(self._api, {*change.fail, *change.drain})
        self._api.informer("pods").watch(self._on_pod, replay=False)

    def run(self) -> Outcome:
        change = self._change
        began = self._api.clock.elapsed
        if change.apply:
            self._notes += apply_with_assumptions(self._api, change.apply)
            self._cluster.advance(change.watch)
        if change.fail:
            for name in change.fail:
                self._cluster.node(name).fail()
            self._availability.nodes_fail(change.fail)
            self._cluster.advance(change.watch)
        blocked = findings.merged(self._drain())
        if change.drain:
            self._cluster.advance(change.watch)
        return Outcome(
            change=str(change),
            removed=self._removed,
            why_no_evictions=[] if self._removed else [self._why_none_removed(blocked)],
            blocked=blocked,
            pending=findings.grouped(self._api, self._newly_pending()),
            refused=list(self._newly_refused()),
            workloads=findings.impacts(self._api, list(self._availability.courses()), set(change.fail)),
            notes=[*self._open_ends(), *self._notes, *self._assumptions()],
            watched_seconds=self._api.clock.elapsed - began,
        )

    def _drain(self) -> Iterator[Blocked]:
        """As kubectl does with several nodes: all are cordoned first, and one that can't be drained is passed over."""
        nodes = [self._cluster.node(name) for name in self._change.drain]
        for node in nodes:
            node.cordon()
        for node in nodes:
            try:
                node.drain(self._change.drain_timeout, force=True, delete_emptydir_data=True)
            except DrainError:
                yield from findings.blocked_on(self._api, node.name)

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        if old is not None and pods.is_active(old) and (new is None or is_terminating(new)):
            if pods.node_name(old):
                self._removed += 1
                self._last_removal = self._api.clock.elapsed
            if self._stand_ins.covers(old):
                self._api.loop.call_soon(partial(self._stand_ins.recreate, [old]))

    def _newly_pending(self) -> list[Object]:
        """Of each workload, those beyond the number that were Pending before. Not the daemons of the nodes that go."""
        leaving = {*self._change.fail, *self._change.drain}
        pending = [pod for pod in findings.pending_pods(self._api) if not _is_daemon_of(pod, leaving)]
        seen = Counter[Workload]()
        newly = []
        for pod in sorted(pending, key=lambda pod: pod["metadata"].get("creationTimestamp", "")):
            workload = workload_of(self._api, pod)
            seen[workload] += 1
            if seen[workload] > self._pending_before[workload]:
                newly.append(pod)
        return newly

    def _newly_refused(self) -> Iterator[Refused]:
        for workload, reason in sorted(findings.refusals(self._api).items()):
            if workload not in self._refused_before:
                yield Refused(*workload, reason)

    def _why_none_removed(self, blocked: Sequence[Blocked]) -> str:
        if blocked:
            return "every eviction was refused"
        if kept := findings.movable_pods(self._api, self._change.fail):
            return findings.why_not_evicted(self._api, kept)
        if self._change.fail or self._change.drain:
            return "apart from daemons and static pods, nothing runs there"
        return "the manifests replace, scale down and preempt no running pod"

    def _open_ends(self) -> Iterator[str]:
        if self._api.clock.elapsed - self._last_removal < _QUIET_SECONDS:
            yield "pods were still being replaced at the end, so a longer --watch may give another answer"

    def _assumptions(self) -> Iterator[str]:
        yield from stand_ins.notes_on(list(self._stand_ins.used))
        if self._pending_before:
            names = abridged([workload.name for workload in self._pending_before], _MOST_NAMED)
            number = counted(self._pending_before.total(), "pod")
            yield f"not counted, as Pending before the change: {number} of {names}"
        for workload, reason in self._refused_before.items():
            yield f"not counted, as refused before the change: the pods of {workload.name}: {reason}"
        if self._change.drain and self._removed and not self._api.objects("PodDisruptionBudget"):
            yield "the input has no PodDisruptionBudget, so none holds the drain back"
        starts_in = format_duration(self._change.starts_in)
        yield f"a new container is taken to start in {starts_in} (--starts-in), and then to pass its probes"


def _is_daemon_of(pod: Object, nodes: set[str]) -> bool:
    return pods.belongs_to_node(pod) and target_node(pod) in nodes
