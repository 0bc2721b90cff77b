"""`SchedulingLoop`: takes pods from the queue, tries each, and files those that fail."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial

from harness.core.errors import Failure
from harness.core.loop import Task
from harness.core.script import CountedReactor
from harness.core.status import Code, Status
from harness.model.objects import Key
from harness.model.pods import nominated_node, scheduler_name
from harness.scheduler.cache.cache import Cache
from harness.scheduler.config.configuration import Configuration
from harness.scheduler.framework import Handle, PodInfo
from harness.scheduler.framework.builtin import BuiltInPlugin
from harness.scheduler.framework.hints import ClusterEvent, QueueingHint
from harness.scheduler.plugins.preemption import NOT_ELIGIBLE
from harness.scheduler.profiles.profile import SchedulerProfile
from harness.scheduler.queueing.changes import departure
from harness.scheduler.queueing.event_handlers import EventHandlers
from harness.scheduler.queueing.queue import QueuedPod, SchedulingQueue
from harness.scheduler.scheduling.attempt import Attempt
from harness.scheduler.scheduling.binding import BindingCycle
from harness.scheduler.scheduling.choice import choice_of
from harness.scheduler.scheduling.cycle import CycleResult
from harness.scheduler.scheduling.like_pods import LikePods
from harness.scheduler.scheduling.reporting import make_room, report_failure


class SchedulingLoop:
    """Makes one attempt after another, for as long as the queue has pods that can be tried."""

    def __init__(
        self, handle: Handle, cache: Cache, config: Configuration, profile: Callable[[str], SchedulerProfile]
    ) -> None:
        self.next_start = 0
        self._handle = handle
        self._cache = cache
        self._like_pods = LikePods(cache)
        self._profile = profile
        self._loop = handle.api.loop
        self._random = handle.api.runtime.random("scheduler")
        self._has_turn = False
        self._resumed: deque[Task] = deque()
        self._queue = SchedulingQueue(self._loop, config.backoff, self._ask_for_turn)
        self.handlers = EventHandlers(handle.api, self._queue, [own.name for own in config.profiles], self._withdraw)

    def _ask_for_turn(self) -> None:
        if not self._has_turn:
            self._has_turn = True
            self._loop.call_soon(self._take_turn)

    def _resume(self, rest: Task) -> None:
        """A pod's wait has ended. It is bound, or gives up its node, before the next pod is tried."""
        self._resumed.append(rest)
        self._ask_for_turn()

    def _take_turn(self) -> None:
        """A turn is bounded, so that the loop can tell pods that wake each other for ever from a long queue."""
        queue = self._queue
        try:
            for _ in range(len(queue) or 1):
                while self._resumed:
                    self._resumed.popleft()()
                if queue.arrivals:
                    self._admit_arrivals()
                if (popped := queue.pop()) is None:
                    break
                self._with_pod(self._try, *popped)
        finally:
            self._has_turn = False
            if len(queue) or self._resumed:
                self._ask_for_turn()

    def _admit_arrivals(self) -> None:
        arrivals = self._queue.arrivals
        for key in list(arrivals):
            if (entry := arrivals.pop(key, None)) is not None:
                entry.is_stale = False
                self._with_pod(self._admit, entry, PodInfo(entry.pod))

    def _with_pod(self, work: Callable[[QueuedPod, Attempt], object], entry: QueuedPod, pod: PodInfo) -> None:
        queue = self._queue
        self.handlers.trying = entry
        queue.missed = []
        try:
            work(entry, Attempt(pod, self._profile(scheduler_name(pod.object))))
        except BaseException:
            # A test that catches the error finds the pod still to be scheduled.
            if entry.timer is None and entry.key not in queue.unschedulable.refusers:
                queue.arrive(entry)
            raise
        finally:
            self.handlers.trying = queue.missed = None

    def _admit(self, entry: QueuedPod, attempt: Attempt) -> None:
        spent = self._spent_reactors()
        refusals = attempt.vote("pre_enqueue", attempt.begin("pre_enqueue"))
        if not refusals:
            sorter = attempt.profile.hooks["queue_sort"][0]
            self._queue.push(entry, attempt.pod, sorter.call(attempt.pod))
            return
        plugin, status = refusals[0]
        if status.code is Code.ERROR:
            self._queue.back_off(entry)
        else:
            self._set_unschedulable(entry, [plugin], list(_hints(attempt, [plugin], had_node=False)), spent)

    def _try(self, entry: QueuedPod, attempt: Attempt) -> None:
        cache = self._cache
        spent = self._spent_reactors()
        cache.refresh()
        try:
            outcome = self._like_pods.decide(attempt, self.next_start)
            if outcome.nomination is not None:
                make_room(attempt, cache, outcome.nomination)
        except Failure as failure:
            self._on_error(entry, attempt, str(failure))
            return
        self.next_start = outcome.next_start
        if outcome.message is not None:
            self._on_refusal(
                entry, attempt, outcome.message, _held_node(entry, outcome), outcome.diagnosis.plugins, spent
            )
        elif self._queue.holds(entry):
            scores = outcome.scores
            nodes = cache.table
            row = scores.choose(nodes, self._random) if scores else int(outcome.diagnosis.feasible.argmax())
            self._handle.api.runtime.log.decisions.append(choice_of(attempt.pod.object, row, outcome.diagnosis, scores))
            BindingCycle(attempt, cache, nodes.rows[row], partial(self._on_unbound, entry, spent), self._resume).start()

    def _on_unbound(self, entry: QueuedPod, spent: int, binding: BindingCycle, plugin: str, status: Status) -> None:
        attempt = binding.attempt
        if binding.has_waited:  # Otherwise nobody has seen the pod on its node.
            self._queue.announce(departure(attempt.pod.object))
            for listener in self._handle.on_release:
                listener()
        if status.code is Code.ERROR:
            self._on_error(entry, attempt, status.message)
        else:
            self._on_refusal(entry, attempt, status.message, None, [plugin], spent, had_node=True)

    def _on_error(self, entry: QueuedPod, attempt: Attempt, message: str) -> None:
        if self._queue.holds(entry):
            self._queue.back_off(entry)
            with suppress(Failure):
                report_failure(attempt, entry.pod, "SchedulerError", message, None)

    def _on_refusal(
        self,
        entry: QueuedPod,
        attempt: Attempt,
        message: str,
        node: str | None,
        plugins: Collection[str],
        spent: int,
        *,
        had_node: bool = False,
    ) -> None:
        if not self._queue.holds(entry):
            return
        try:
            report_failure(attempt, entry.pod, "Unschedulable", message, node)
        except Failure:
            self._queue.back_off(entry)  # Among the unschedulable, it would never say why it is Pending.
            return
        self._queue.count_failure(entry)
        # The real scheduler tries every refused pod again when taints change, whichever plugin refused it.
        self._set_unschedulable(
            entry,
            plugins,
            [QueueingHint(ClusterEvent.NODE_TAINTS), *_hints(attempt, plugins, had_node=had_node)],
            spent,
        )

    def _set_unschedulable(
        self, entry: QueuedPod, plugins: Collection[str], hints: Collection[QueueingHint], spent: int
    ) -> None:
        self.handlers.watch_the_rest()
        if self._spent_reactors() != spent and QueueingHint(ClusterEvent.REACTORS) in hints:
            entry.is_stale = True
        self._queue.add_unschedulable(entry, plugins, hints)

    def _spent_reactors(self) -> int:
        """How many scripted reactors are used up.

        One that is added and used up within a single `settle` is no change that the loop would notice.
        """
        chains = self._handle.api.reactors.chains
        if not chains:
            return 0
        reactors = (reactor for chain in chains for reactor in chain.reactors)
        return sum(isinstance(reactor, CountedReactor) and reactor.is_spent for reactor in reactors)

    def _withdraw(self, key: Key) -> None:
        if (waiting := self._cache.waiting.get(key)) is not None:
            waiting.end("", Status.unschedulable("removed"))


def _held_node(entry: QueuedPod, outcome: CycleResult) -> str | None:
    """A nomination stands while its victims terminate, and ends when preemption finds no way."""
    if outcome.nomination is not None:
        return outcome.nomination.node
    return nominated_node(entry.pod) if NOT_ELIGIBLE in (outcome.message or "") else None


def _hints(attempt: Attempt, plugins: Collection[str], *, had_node: bool) -> Iterator[QueueingHint]:
    if not plugins:
        yield QueueingHint(ClusterEvent.NODE_ADDED)
    for name in plugins:
        plugin = attempt.profile.plugins.get(name)
        if isinstance(plugin, BuiltInPlugin):
            yield from plugin.hints(attempt.pod)
            continue
        yield from (QueueingHint(ClusterEvent.ANYTHING), QueueingHint(ClusterEvent.REACTORS))
        if not had_node:  # Two halves of a gang would take turns at timing out for ever.
            yield QueueingHint(ClusterEvent.ROOM_FREED)
