"""`PodAutoscalers`: when each HorizontalPodAutoscaler is synced.

The real controller syncs every 15 seconds for ever. Here an autoscaler keeps that beat only while a sync could change
something. Once nothing has changed for as long as it can remember, it sleeps, and a change to its pods, its target, its
spec or the load wakes it for its next beat. It then acts as if it had made the same recommendation all along.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from harness.api import Api
from harness.autoscaling.load import Load
from harness.autoscaling.pods.history import Entry, History, memory
from harness.autoscaling.pods.proposals import CPU_INITIALIZATION_PERIOD, METRICS_WINDOW
from harness.autoscaling.pods.sync import NoScale, Sync, target_of
from harness.core.clock import MICROS
from harness.core.loop import Timer
from harness.core.wording import shortened
from harness.model.conditions import condition_of
from harness.model.objects import Key, Object, full_name, key_of
from harness.model.selector_index import SelectorIndex
from harness.model.selectors import Selector

ACTOR = "horizontal-pod-autoscaler"
KIND = "HorizontalPodAutoscaler"
PERIOD = 15 * MICROS
_MOST_HINTS = 5


@dataclass
class _State:
    """What the store does not hold about one autoscaler. Times are the clock's microseconds."""

    next_beat: int
    history: History = field(default_factory=History)
    recommendation: int | None = None
    """That of the latest sync."""
    last_change: int = 0
    """The latest beat that had news."""
    has_news: bool = True
    selector: Selector | None = None
    timer: Timer | None = None


class PodAutoscalers:
    """The controller of all HorizontalPodAutoscalers."""

    def __init__(self) -> None:
        self._states: dict[Key, _State] = {}
        self._selectors: defaultdict[str, SelectorIndex[Key]] = defaultdict(SelectorIndex)
        """By namespace."""
        self._asleep: dict[Key, None] = {}

    def start(self, api: Api, *, load: Load) -> None:
        self._api = api.acting_as(ACTOR)
        self._load = load
        self._autoscalers = api.objects(KIND)
        self._by_target = api.index(KIND, _by_target)
        for key, state in self._states.items():
            if state.selector is not None:
                self._selectors[key[0]].add(key, state.selector)
            if key not in self._asleep:
                self._set_timer(key, state)
        api.watch(KIND, self._on_autoscaler)
        api.watch_everything(self._on_change, replay=False)
        load.listeners.append(self._wake_all)
        api.runtime.hints.append(self._hint)

    def fork(self) -> PodAutoscalers:
        """A twin with the same beats and histories."""
        twin = PodAutoscalers()
        twin._asleep = dict(self._asleep)
        for key, state in self._states.items():
            twin._states[key] = replace(state, history=state.history.copy(), timer=None)
        return twin

    def _hint(self) -> str:
        """Why autoscalers do not follow the test's load. With no load that is to be expected."""
        if not self._load.is_given:
            return ""
        lines = []
        for autoscaler in self._autoscalers.values():
            for name in ("AbleToScale", "ScalingActive"):
                condition = condition_of(autoscaler, name)
                if condition and condition["status"] == "False":
                    lines.append(f"the autoscaler {full_name(autoscaler)} is stuck: {condition.get('message', '')}")
        return "\n".join(shortened(lines, _MOST_HINTS))

    def _on_autoscaler(self, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or new.uid != old.uid) and key_of(old) in self._states:
            self._forget(key_of(old))
        if new is None:
            return
        key = key_of(new)
        if key not in self._states:
            state = self._states[key] = _State(self._api.clock.micros + PERIOD)
            self._set_timer(key, state)
            self._api.call_soon(partial(self._enforce_bounds, key, state))
        elif old is not None and (self._api.cause is None or self._api.cause.actor != ACTOR):
            self._wake(key)

    def _on_change(self, old: Object | None, new: Object | None) -> None:
        for obj in filter(None, (old, new)):
            if obj.kind == "Pod" and obj.namespace in self._selectors:
                for key in self._selectors[obj.namespace].matching(obj.labels):
                    self._wake(key)
            else:
                for autoscaler in self._by_target[obj.kind, *key_of(obj)]:
                    self._wake(key_of(autoscaler))

    def _forget(self, key: Key) -> None:
        self._set_selector(key, None)
        self._asleep.pop(key, None)
        if (timer := self._states.pop(key).timer) is not None:
            timer.cancel()

    def _enforce_bounds(self, key: Key, state: _State) -> None:
        """A first sync that needs no metrics is brought forward, so that a chart has its `minReplicas` once settled."""
        if self._states.get(key) is not state:
            return
        autoscaler = self._autoscalers[key]
        with suppress(NoScale):
            replicas = target_of(self._api, autoscaler)[1]["spec"].get("replicas", 0)
            spec = autoscaler["spec"]
            if replicas and not spec.get("minReplicas", 1) <= replicas <= spec["maxReplicas"]:
                self._beat(key, state)

    def _beat(self, key: Key, state: _State) -> None:
        beat = state.next_beat
        state.next_beat += PERIOD
        self._set_timer(key, state)  # First, so that a mistake in the test's function does not end the beats.
        if state.has_news:
            state.has_news = False
            state.last_change = beat
        autoscaler = self._autoscalers[key]
        sync = Sync(self._api, self._load, autoscaler, state.history, beat / MICROS, partial(self._claim, key))
        sync.run()
        state.has_news |= sync.must_repeat
        if sync.recommendation != state.recommendation:
            state.recommendation = sync.recommendation
            state.last_change = beat
        patience = max(memory(autoscaler["spec"]), CPU_INITIALIZATION_PERIOD + METRICS_WINDOW) * MICROS
        if not state.has_news and beat - state.last_change > patience and state.timer is not None:
            state.timer.cancel()
            self._asleep[key] = None

    def _set_timer(self, key: Key, state: _State) -> None:
        if state.timer is not None:
            state.timer.cancel()
        delay = (state.next_beat - self._api.clock.micros) / MICROS
        state.timer = self._api.loop.call_later(delay, partial(self._beat, key, state))

    def _wake(self, key: Key) -> None:
        state = self._states.get(key)
        if state is None:
            return
        state.has_news = True
        if key in self._asleep:
            del self._asleep[key]
            state.next_beat += ((self._api.clock.micros - state.next_beat) // PERIOD + 1) * PERIOD
            if state.recommendation is not None:
                state.history.recommendations.append(Entry((state.next_beat - PERIOD) / MICROS, state.recommendation))
            self._set_timer(key, state)

    def _wake_all(self) -> None:
        for key in self._states:
            self._wake(key)

    def _claim(self, key: Key, selector: Selector, pods: Sequence[Object]) -> list[Key]:
        self._set_selector(key, selector)
        index = self._selectors[key[0]]
        return sorted({other for pod in pods for other in index.matching(pod.labels)})

    def _set_selector(self, key: Key, selector: Selector | None) -> None:
        state = self._states[key]
        if selector == state.selector:
            return
        if state.selector is not None:
            self._selectors[key[0]].remove(key, state.selector)
        if selector is not None:
            self._selectors[key[0]].add(key, selector)
        elif self._selectors[key[0]].is_empty:
            del self._selectors[key[0]]
        state.selector = selector
        for other in self._states:  # They may have gained or lost a rival.
            if other[0] == key[0]:
                self._wake(other)


def _by_target(autoscaler: Object) -> list[tuple[str, str, str]]:
    reference = autoscaler["spec"]["scaleTargetRef"]
    return [(reference["kind"], autoscaler.namespace, reference["name"])]
