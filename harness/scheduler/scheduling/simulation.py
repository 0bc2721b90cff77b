"""`Simulation`: the scheduler's filters, asked about a cluster with other nodes and pods than it has.

It changes the scheduler's own cache and notes how to undo each change, so it costs what it changes and not a copy of
the cluster. Nothing reaches the store or the log, and plugins see `handle.dry_run`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from harness.core.errors import Failure
from harness.model.frozen import replace
from harness.model.objects import Object, key_of
from harness.model.pods import scheduler_name
from harness.scheduler.cache.cache import Cache
from harness.scheduler.framework import Handle, PodInfo
from harness.scheduler.framework.diagnosis import Diagnosis
from harness.scheduler.profiles.profile import SchedulerProfile
from harness.scheduler.scheduling.attempt import Attempt
from harness.scheduler.scheduling.explain import dry_run
from harness.scheduler.scheduling.filtering import Filtering


@dataclass
class Changes:
    """Those of one `attempt`."""

    are_kept: bool = False

    def keep(self) -> None:
        """Let them stand for as long as the enclosing attempt does."""
        self.are_kept = True


class Fit:
    """Where one pod fits. It holds until the simulation changes."""

    def __init__(self, cache: Cache, outcome: Diagnosis | str, removed: Iterable[str] = ()) -> None:
        """`outcome` is text if a plugin failed."""
        self._cache = cache
        self._outcome = outcome
        self._feasible = np.zeros(len(cache.table), bool) if isinstance(outcome, str) else outcome.feasible.copy()
        self._feasible[[node.row for node in map(cache.node, removed) if node is not None]] = False

    def first(self, among: Iterable[str] | None = None) -> str | None:
        """The first of these nodes, or of all, that takes the pod."""
        if not self._feasible.any():
            return None
        if among is None:
            return self._cache.table.rows[int(self._feasible.argmax())].name
        nodes = map(self._cache.node, among)
        return next((node.name for node in nodes if node is not None and self._feasible[node.row]), None)

    def nodes(self) -> list[str]:
        """All that take the pod."""
        return [self._cache.table.rows[row].name for row in np.flatnonzero(self._feasible).tolist()]

    def message(self) -> str:
        """Why no node takes the pod, in the scheduler's words."""
        return self._outcome if isinstance(self._outcome, str) else self._outcome.message

    def reasons(self, node: str) -> Sequence[str]:
        """Why a node refuses the pod."""
        return [self._outcome] if isinstance(self._outcome, str) else self._outcome.by_node[node][1].reasons


class Simulation:
    """What `Scheduler.simulate` yields."""

    def __init__(self, cache: Cache, profile_named: Callable[[str], SchedulerProfile | None]) -> None:
        self._cache = cache
        self._profile_named = profile_named
        self._undo: list[Callable[[], object]] = []
        self._removed: dict[str, None] = {}
        """Nodes that are empty and take no pod, though they may still be rows of the cache."""

    @contextmanager
    def attempt(self) -> Iterator[Changes]:
        """The changes made within the block are undone at its end, unless they are kept."""
        start = len(self._undo)
        changes = Changes()
        try:
            yield changes
        finally:
            while not changes.are_kept and len(self._undo) > start:
                self._undo.pop()()

    def knows(self, pod: Object) -> bool:
        """Whether the pod is for one of this scheduler's profiles."""
        return self._profile_named(scheduler_name(pod)) is not None

    def fit(self, pod: Object) -> Fit:
        """For a pod that this scheduler `knows`, and that is on no node of the simulation."""
        profile = self._profile_named(scheduler_name(pod))
        assert profile is not None
        if not self._cache.table.rows:
            return Fit(self._cache, "no nodes")
        try:
            return Fit(self._cache, Filtering(Attempt(_unbound(pod), profile), self._cache).run(), self._removed)
        except Failure as failure:
            return Fit(self._cache, str(failure))

    def place(self, pod: Object, node: str) -> None:
        if self._cache.placed(key_of(pod)) is None:  # The scheduler may have assumed it on a node already.
            info = _unbound(pod)
            info.node_name = node
            self._cache.add(info)
            self._undo.append(partial(self._cache.remove, info))

    def add_node(self, node: Object) -> None:
        if self._cache.node(node.name) is None:
            self._undo.append(self._cache.add_node(node))

    def remove_node(self, name: str) -> list[Object]:
        """Returns the pods that were on it."""
        node = self._cache.node(name)
        if node is None:
            return []
        pods = list(node.pods)
        for pod in pods:
            self._cache.remove(pod)
            self._undo.append(partial(self._cache.add, pod))
        # Changing the rows costs as much as there are nodes. Only spreading can tell an empty node from none.
        self._removed[name] = None
        self._undo.append(partial(self._removed.pop, name))
        if any(pod.object["spec"].get("topologySpreadConstraints") for pod in pods):
            rows = self._cache.table.rows
            self._cache.table.set_rows([other for other in rows if other.name not in self._removed])
            self._undo.append(partial(self._cache.table.set_rows, rows))
        return [pod.object for pod in pods]


@contextmanager
def simulation(
    handle: Handle, cache: Cache, profile_named: Callable[[str], SchedulerProfile | None]
) -> Iterator[Simulation]:
    """One that begins with the cluster as it is, and is undone at the end of the block."""
    was_deciding = cache.current().is_deciding
    cache.is_deciding = True
    made = Simulation(cache, profile_named)
    try:
        with dry_run(handle), made.attempt():
            yield made
    finally:
        cache.is_deciding = was_deciding


def _unbound(pod: Object) -> PodInfo:
    return PodInfo(replace(pod, spec=replace(pod["spec"], nodeName=None), status=None))
