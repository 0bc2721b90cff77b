"""`Parking`: refused pods, each filed under the changes that may help it."""

from collections.abc import Collection

from harness.model.frozen import EMPTY
from harness.model.objects import Key, Object
from harness.model.selector_index import SelectorIndex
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
        if index is None or not (cues := index.matching(obj.labels if obj else EMPTY)):
            return []
        return [key for cue in cues if cue.test is None or cue.test(obj, cue.about) for key in self._pods[cue]]
