"""`Parking`: refused pods, each filed under the changes that may help it."""

from collections.abc import Collection, Iterator

from harness.model.frozen import EMPTY
from harness.model.objects import Key, Object, is_terminating
from harness.model.pods import is_finished, node_name
from harness.model.resources import pod_requests
from harness.scheduler.cache.cache import nominated_node
from harness.scheduler.cache.selector_index import SelectorIndex
from harness.scheduler.framework.cues import Change, Cue


class Parking:
    def __init__(self) -> None:
        self.refusers: dict[Key, Collection[str]] = {}
        """Every parked pod, with the plugins that refused it."""
        self._cues: dict[Key, list[Cue]] = {}
        self._pods: dict[Cue, dict[Key, None]] = {}
        self._index: dict[Change, SelectorIndex[Cue]] = {}

    def add(self, key: Key, refusers: Collection[str], cues: Collection[Cue]) -> None:
        self.refusers[key], self._cues[key] = refusers, list(dict.fromkeys(cues))
        for cue in self._cues[key]:
            if cue not in self._pods:
                self._pods[cue] = {}
                self._index.setdefault(cue.change, SelectorIndex()).add(cue, cue.selector)
            self._pods[cue][key] = None

    def remove(self, key: Key) -> None:
        del self.refusers[key]
        for cue in self._cues.pop(key):
            del self._pods[cue][key]
            if not self._pods[cue]:
                del self._pods[cue]
                self._index[cue.change].remove(cue, cue.selector)

    def helped_by(self, change: Change, obj: Object | None) -> list[Key]:
        index = self._index.get(change)
        cues = index.matching(obj.labels if obj else EMPTY) if index else ()
        return [key for cue in cues if cue.test is None or cue.test(obj, cue.about) for key in self._pods[cue]]


def node_changes(old: Object | None, new: Object | None) -> Iterator[tuple[Change, Object | None]]:
    yield Change.ANYTHING, None
    if old is None or new is None:
        yield Change.NODE_ADDED if new else Change.NODE_REMOVED, new or old
        return
    if old.labels != new.labels:
        yield Change.NODE_LABELS, new
    if old.get("spec") != new.get("spec"):
        yield Change.NODE_SPEC, new
    if (old.get("status") or EMPTY).get("allocatable") != (new.get("status") or EMPTY).get("allocatable"):
        yield Change.NODE_ROOM, new


def pod_changes(old: Object | None, new: Object | None) -> Iterator[tuple[Change, Object | None]]:
    if old is None or new is None or node_name(new) or not _is_report(old, new):
        yield Change.ANYTHING, None
    was, now = (pod if pod and node_name(pod) and not is_finished(pod) else None for pod in (old, new))
    if was is None or now is None or was.uid != now.uid or node_name(was) != node_name(now):
        if was is not None:
            yield Change.ROOM_FREED, was
            yield Change.POD_LEFT, was
        elif old is not None and nominated_node(old) and _held_node(new) != nominated_node(old):
            yield Change.ROOM_FREED, old
            yield Change.POD_LEFT, old
        if now is not None:
            yield Change.POD_PLACED, now
        return
    if was.labels != now.labels or is_terminating(was) != is_terminating(now):
        yield Change.POD_LEFT, was
        yield Change.POD_PLACED, now
    if was["spec"] is not now["spec"] and pod_requests(was) != pod_requests(now):
        yield Change.ROOM_FREED, was


def _is_report(old: Object, new: Object) -> bool:
    """Whether only the status changed. If a failure's report woke other pods, two could keep each other awake."""
    return old["spec"] == new["spec"] and old.labels == new.labels and old.annotations == new.annotations


def _held_node(pod: Object | None) -> str:
    return "" if pod is None or is_finished(pod) else node_name(pod) or nominated_node(pod)
