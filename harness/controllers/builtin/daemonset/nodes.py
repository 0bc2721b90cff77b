"""`Fleet`: how one DaemonSet stands on each node. Only the nodes where something has changed are assessed again."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from harness.controllers.builtin.daemonset import placement
from harness.controllers.builtin.daemonset.placement import GENERATION, HASH, Fit
from harness.controllers.framework.fields import by_age
from harness.controllers.framework.pod_cache import PodCache
from harness.model import pods
from harness.model.objects import Key, Object, is_terminating


@dataclass(slots=True)
class Standing:
    """What one node adds to the status, and what is to be done there."""

    marks: list[str] = field(default_factory=list)
    surplus: list[Object] = field(default_factory=list)
    """Pods to delete at once."""
    outdated: Object | None = None
    """The pod that a rolling update has yet to replace."""


class Fleet:
    def __init__(self, pod: Object, nodes: Iterable[str], *, surges: bool) -> None:
        self.pod = pod
        """What to create, once it is pinned to a node."""
        self.surges = surges
        self.changed = dict.fromkeys(nodes)
        self._standings: dict[str, Standing] = {}
        self._marked: dict[str, dict[str, Standing]] = {}

    def __getitem__(self, mark: str) -> Mapping[str, Standing]:
        return self._marked.setdefault(mark, {})

    def refresh(self, cache: PodCache, nodes: Mapping[Key, Object]) -> None:
        changed, self.changed = self.changed, {}
        for name in changed:
            for mark in self._standings.pop(name, Standing()).marks:
                del self._marked[mark][name]
            standing = self._assess(nodes.get(("", name)), sorted(cache["node", name].values(), key=by_age), cache)
            if standing.surplus:
                standing.marks.append("crowded")
            if standing.marks:
                self._standings[name] = standing
            for mark in standing.marks:
                self._marked.setdefault(mark, {})[name] = standing

    def _is_current(self, pod: Object) -> bool:
        wanted = self.pod.labels
        return any(key in wanted and pod.labels.get(key) == wanted[key] for key in (HASH, GENERATION))

    def _assess(self, node: Object | None, present: list[Object], cache: PodCache) -> Standing:
        staying = [pod for pod in present if not is_terminating(pod)]
        if node is None:  # Bound pods are left to the pod collector.
            return Standing(surplus=[pod for pod in staying if not pods.node_name(pod)])
        fit = placement.fit(self.pod, node)
        standing = Standing(self._status_marks(fit, present, cache))
        if not fit.may_stay:
            standing.surplus = staying
            return standing
        running = [pod for pod in staying if not pods.is_finished(pod)]
        if len(running) < len(staying):
            standing.marks.append("ended")
        if fit.may_start and not (staying if self.surges else present):
            standing.marks.append("empty")
        new = next((pod for pod in running if self._is_current(pod)), None)
        old = next((pod for pod in running if not self._is_current(pod)), None)
        kept = running[:1]
        if self.surges and new and old:
            kept = [new] if new.name in cache["available"] or not pods.is_ready(old) else [new, old]
        standing.surplus = [pod for pod in running if not any(pod is each for each in kept)]
        if fit.may_start:
            self._mark_update(standing, new, old, cache)
        return standing

    def _status_marks(self, fit: Fit, present: list[Object], cache: PodCache) -> list[str]:
        if not fit.may_start:
            return ["misscheduled"] if present else []
        if not present:
            return ["desired"]
        oldest = present[0]
        marks = {
            "ready": pods.is_ready(oldest),
            "available": oldest.name in cache["available"],
            "updated": self._is_current(oldest),
        }
        return ["desired", "scheduled", *(mark for mark, holds in marks.items() if holds)]

    def _mark_update(self, standing: Standing, new: Object | None, old: Object | None, cache: PodCache) -> None:
        """`busy` nodes use up the update's allowance. The `broken` cost nothing to update, and the `waiting` do."""
        if old is not None and new is None:
            standing.outdated = old
            standing.marks.append("waiting" if old.name in cache["available"] else "broken")
        elif old is not None or (not self.surges and (new is None or new.name not in cache["available"])):
            standing.marks.append("busy")
