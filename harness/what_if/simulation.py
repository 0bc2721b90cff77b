"""Running the descheduler, the controllers, the scheduler and the agents together, cycle after cycle."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Protocol

from harness.agent.agents import Agents
from harness.api import Api
from harness.api.indexers import by_node
from harness.core.clock import Duration, format_duration, seconds
from harness.core.wording import counted
from harness.descheduler import Report
from harness.descheduler.plugins.utilization import Usage
from harness.descheduler.policy import Policy
from harness.descheduler.runner import Descheduler
from harness.dumps import gaps, stand_ins
from harness.dumps.workloads import Workload, built_in_owner, owner_uid, workload_of
from harness.model.conditions import condition_of, holds
from harness.model.frozen import EMPTY
from harness.model.manifests import Source
from harness.model.objects import Object, as_object, full_name, with_metadata
from harness.model.pods import is_finished, node_name, scheduler_name
from harness.scheduler.scheduler import Scheduler
from harness.what_if.causes import explain_loop
from harness.what_if.loops import fruitless_streaks, latest_candidates
from harness.what_if.node_churn import Autoscaler, NodeChurn
from harness.what_if.result import Loop, Move, Utilization, WhatIf
from harness.what_if.tracking import LONGEST_WAIT, Tracker, Trip


class Copy(Protocol):
    """A fork of the cluster, in which every component runs."""

    api: Api

    @property
    def scheduler(self) -> Scheduler: ...

    @property
    def descheduler(self) -> Descheduler: ...

    @property
    def agents(self) -> Agents | None: ...

    @property
    def node_autoscaler(self) -> Autoscaler | None: ...

    @property
    def reconciled_kinds(self) -> Collection[str]:
        """The kinds for which the user has installed a controller."""


def what_if(fork: Callable[[], Copy], policy: Source = None, cycles: int = 10, interval: Duration = 0) -> WhatIf:
    """Run up to `cycles` cycles on a fork, which start at least `interval` apart."""
    if type(cycles) is not int or cycles < 1:
        raise ValueError(f"cycles must be a whole number from 1, got {cycles!r}")
    pause = seconds(interval)
    copy = fork()
    copy.api.runtime.log.entries.limit = None  # The answer is read from the log.
    try:
        with copy.api.runtime:
            return _Simulation(copy, copy.descheduler.read(policy)).run(cycles, pause)
    finally:
        copy.api.runtime.close()


class _Simulation:
    def __init__(self, copy: Copy, policy: Policy) -> None:
        self._copy = copy
        self._api = copy.api
        self._policy = policy
        copy.descheduler.stop()
        self._interrupted: set[str] = set()
        """The uids of the owners whose pods were evicted with their work unfinished."""
        if copy.agents is not None:
            # A real pod still holds its resources when its replacement is scheduled.
            copy.agents.slow_down_stops()
            # A replacement that completed at once would leave nothing to evict, and so hide a loop.
            copy.agents.keep_running(lambda pod: owner_uid(pod) in self._interrupted)
        self._notes = [*gaps.catch_up_clock(copy.api), *gaps.fill_gaps(copy.api)]
        self._stand_ins = stand_ins.StandIns(copy.api, copy.reconciled_kinds)
        self._notes += self._stand_ins.prepare()
        self._tracker = Tracker(copy.api)
        self._churn = NodeChurn(copy.api, copy.node_autoscaler)
        self._reports: list[Report] = []

    def run(self, cycles: int, pause: float) -> WhatIf:
        self._tracker.wait()
        self._await_autoscaler()
        before = _utilization(self._api)
        start = self._api.clock.elapsed
        converged = False
        overdue = []
        while not converged and len(self._reports) < cycles:
            began = self._api.clock.elapsed
            if self._cycle().evictions:
                if not self._tracker.wait():
                    overdue.append(str(len(self._reports)))
                self._await_autoscaler(for_removals=not pause)
            else:
                converged = not self._await_autoscaler()
            if not converged:
                self._api.loop.advance(max(began + pause - self._api.clock.elapsed, 0))
        after = _utilization(self._api)
        elapsed = self._api.clock.elapsed - start
        moves = self._moves()
        used = list(self._stand_ins.used)
        failed = self._failed_jobs()
        notes = [*failed.values(), *stand_ins.notes_on(used), *self._notes, *self._open_ends(converged, overdue)]
        notes += self._refused_replacements()
        loops = self._loops(moves, failed) if failed or not converged else []
        if not converged:
            loops = self._churn.add_to(loops, moves)
        notes += self._churn.notes()
        names = [workload.name for workload in used]
        return WhatIf(converged, moves, loops, before, after, self._reports, names, notes, elapsed)

    def _await_autoscaler(self, *, for_removals: bool = True) -> bool:
        """Returns whether nodes came or went."""
        has_changed = self._churn.wait(for_removals=for_removals)
        if has_changed:
            self._tracker.wait()
        return has_changed

    def _cycle(self) -> Report:
        self._churn.cycle += 1
        self._reports.append(report := self._copy.descheduler.run(self._policy))
        self._interrupted.update(owner_uid(each.object) for each in report.evictions if not is_finished(each.object))
        number = len(self._reports)
        covers = self._stand_ins.covers
        self._tracker.begin(
            [Trip(number, each, workload_of(self._api, each.object), covers(each.object)) for each in report.evictions]
        )
        self._stand_ins.recreate(eviction.object for eviction in report.evictions)
        return report

    def _moves(self) -> list[Move]:
        scores = {
            action.object.uid: action.outcome
            for action in self._api.runtime.log.entries
            if action.point == "scheduler.score" and isinstance(action.outcome, dict)
        }
        moves = []
        for trip in self._tracker.trips:
            eviction = trip.eviction
            pod = self._tracker.newcomers.get(trip.replacement or "")
            move = partial(
                Move,
                cycle=trip.cycle,
                pod=eviction.pod,
                workload=trip.workload.name,
                kind=trip.workload.kind,
                strategy=eviction.strategy,
                reason=eviction.reason,
                from_node=eviction.node,
                stand_in=trip.by_stand_in,
            )
            if pod is None:
                moves.append(move())
            elif node_name(pod):
                moves.append(move(replacement=full_name(pod), to_node=node_name(pod), scores=scores.get(pod.uid, {})))
            else:
                moves.append(move(replacement=full_name(pod), pending=self._why_pending(pod)))
        return moves

    def _why_pending(self, pod: Object) -> str:
        noted = (condition_of(pod, "PodScheduled") or EMPTY).get("message")
        return noted or self._copy.scheduler.explain(pod).message or "the scheduler has yet to try it again"

    def _refused_replacements(self) -> list[str]:
        """A note on each workload that is a pod short, because admission or a quota refuses a new one."""
        short = {trip.workload for trip in self._tracker.trips if not trip.replacement}
        refusals = {
            workload_of(self._api, action.object): action.outcome
            for action in self._api.runtime.log.entries
            if (action.point, action.kind) == ("api.create", "Pod") and action.failed and action.object is not None
        }
        return [f"{each.name} can't replace its pods: {error}" for each, error in refusals.items() if each in short]

    def _failed_jobs(self) -> dict[Workload, str]:
        """A note on each Job that failed after it lost a pod, as an eviction counts against its `backoffLimit`."""
        notes = {}
        for trip in self._tracker.trips:
            pod = trip.eviction.object
            job = None if trip.replacement or is_finished(pod) else built_in_owner(self._api, pod)
            if job is not None and job.kind == "Job" and holds(job, "Failed"):
                reason = (condition_of(job, "Failed") or EMPTY).get("reason", "")
                notes[trip.workload] = f"the Job {full_name(job)} failed in cycle {trip.cycle}: {reason}"
        return notes

    def _loops(self, moves: list[Move], failed: Collection[Workload]) -> list[Loop]:
        """One more cycle, which is not reported, shows who is picked again and where they would go.

        A Job that is evicted until it has `failed` is picked no more, but has looped all the same.
        """
        probe = self._copy.descheduler.run(self._policy)
        move_of = {id(trip): move for trip, move in zip(self._tracker.trips, moves, strict=True)}
        trips = [trip for trip in self._tracker.trips if trip.replacement or trip.workload not in failed]
        candidates = {trip.workload: trip.eviction.object for trip in trips if trip.workload in failed}
        if probe.evictions:
            candidates |= latest_candidates([self._reports[-1], probe], partial(workload_of, self._api))
        targets = {(workload_of(self._api, each.object), each.strategy): each.targets for each in probe.evictions}
        loops = []
        for streak in fruitless_streaks(trips, self._tracker.newcomers, [*self._reports, probe]):
            last = streak[-1]
            if (pod := candidates.get(last.workload)) is not None:
                successor = with_metadata(as_object(stand_ins.successor(self._api, pod)), uid="next")
                hoped_for = targets.get((last.workload, last.eviction.strategy), last.eviction.targets)
                decision = self._copy.scheduler.explain(successor)
                loops.append(explain_loop([move_of[id(trip)] for trip in streak], hoped_for, decision))
        return sorted(loops, key=lambda loop: -len(loop.moves))

    def _open_ends(self, converged: bool, overdue: list[str]) -> Iterator[str]:
        last = self._reports[-1]
        if overdue:
            wait = format_duration(LONGEST_WAIT)
            yield f"pods were still terminating or starting {wait} after cycle {', '.join(overdue)}"
        held = {
            entry.pod: entry.kept_by for entry in last.refusals if entry.is_deferred or entry.kept_by == "minPodAge"
        }
        if converged:
            for rule, count in Counter(held.values()).items():
                yield f"the last cycle still wanted {counted(count, 'pod')} that {rule} kept, so more may follow later"
        scheduler = self._copy.scheduler
        present = {*scheduler.explainers, *(profile.name for profile in scheduler.configuration.profiles)}
        for name in dict.fromkeys(scheduler_name(trip.eviction.object) for trip in self._tracker.trips):
            if name not in present:
                yield f'the scheduler "{name}" does not run here, so its pods stay Pending and can show no loop'
        yield from last.errors
        yield from (note for note in last.notes if "is skipped" in note)


def _utilization(api: Api) -> Utilization:
    pods_on = api.index("Pod", by_node)
    result = {}
    for node in api.list("Node"):
        extended = [name for name in (node.get("status") or EMPTY).get("allocatable") or () if "/" in name]
        usage = Usage(node, [pod for pod in pods_on[node.name] if not is_finished(pod)], extended)
        result[node.name] = {name: usage.percent(name) for name in usage.used}
    return result
