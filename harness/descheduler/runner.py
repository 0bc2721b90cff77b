"""`Descheduler`: runs cycles, once or at an interval."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from harness.api import Api
from harness.core.clock import MICROS, Duration, seconds
from harness.core.collector import gc_paused
from harness.core.errors import PluginError
from harness.descheduler.actions import ACTOR, BALANCE, DESCHEDULE
from harness.descheduler.cycle import Cycle
from harness.descheduler.policy import API_VERSION, Policy
from harness.descheduler.profile import CycleProfile, ignored_settings, read_plugin_config
from harness.descheduler.registry import BUILT_IN_ENTRIES, RegisteredPlugin
from harness.descheduler.report import Report
from harness.model.manifests import Source
from harness.model.objects import Object, is_terminating
from harness.model.selectors import parse_selector

_INSTALLED_PLUGINS_ONLY = {"apiVersion": API_VERSION, "profiles": [{"name": "default"}]}


class Descheduler:
    """The component: it knows the plugins and the cluster's own policy, and runs a cycle when it is told to."""

    def __init__(self, policy: Source = None) -> None:
        self._registry = dict(BUILT_IN_ENTRIES)
        self._policy = None if policy is None else self.read(policy)
        self._interval: Interval | None = None
        self._inherited_interval: Interval | None = None

    def start(self, api: Api) -> None:
        """Join a cluster. A fork goes on with the interval of its original."""
        self._api = api.acting_as(ACTOR)
        inherited = self._inherited_interval
        self._inherited_interval = None
        if inherited is not None and (delay := inherited.due_in) is not None:
            self._start_interval(inherited.seconds, inherited.policy, delay)

    def fork(self) -> Descheduler:
        """A descheduler with the same policy and interval."""
        twin = Descheduler()
        twin._policy = self._policy
        twin._inherited_interval = self._interval
        return twin

    def install(self, plugin: Any, name: str | None = None, weight: int = 1) -> None:
        """Let policies name a plugin, and enable it in every profile that does not mention it. Nothing has a weight."""
        entry = RegisteredPlugin.of(plugin, name)
        self.check_name(entry.name)
        self._registry[entry.name] = entry

    def check_name(self, name: str) -> None:
        if name in self._registry:
            raise ValueError(f'a plugin named "{name}" is installed already')

    def read(self, source: Source) -> Policy:
        """The policy that a cycle would run, checked as far as the plugins so far allow."""
        if source is None:
            return self._policy or Policy(_INSTALLED_PLUGINS_ONLY)
        policy = Policy.of(source)
        with policy.locating_errors():
            for index, spec in enumerate(policy.spec.profiles):
                read_plugin_config(spec, f"profiles[{index}]", self._registry, strict=False)
        return policy

    def run(self, policy: Source = None) -> Report:
        """One cycle. Nothing is evicted until the whole policy has been accepted."""
        cycle = Cycle(self._api, self.read(policy))
        with self._api.loop.held(), gc_paused():
            with cycle.policy.locating_errors():
                profiles = list(self._profiles(cycle))
            if nodes := _nodes(cycle):
                for point in (DESCHEDULE, BALANCE):
                    for profile in profiles:
                        profile.run(point, nodes)
        report = cycle.report
        evicted = set(report.evicted)
        report.refusals[:] = [
            entry for entry in report.refusals if entry.pod not in evicted and not is_terminating(entry.object)
        ]
        return report

    def run_every(self, interval: Duration, policy: Source = None) -> Interval:
        """Run a cycle when the cluster next settles, and then at each interval. It replaces an earlier call."""
        if (length := seconds(interval)) < 1:
            raise ValueError(f"the descheduler's interval must be at least a second, got {interval!r}")
        return self._start_interval(length, self.read(policy), 0)

    def stop(self) -> None:
        if self._interval is not None:
            self._interval.stop()

    def _start_interval(self, length: float, policy: Policy, delay: float) -> Interval:
        self.stop()
        self._interval = Interval(self, self._api, policy, length, delay)
        return self._interval

    def _profiles(self, cycle: Cycle) -> Iterator[CycleProfile]:
        for index, spec in enumerate(cycle.policy.spec.profiles):
            path = f"profiles[{index}]"
            try:
                profile = CycleProfile(spec, path, self._registry, cycle)
            except PluginError as error:
                _skip(cycle, path, f'the profile "{spec.name}" is skipped: {error}')
                continue
            for setting, problem in ignored_settings(spec, self._registry):
                cycle.policy.warn(f"{path}.{setting}", problem)
            yield profile


class Interval:
    """The descheduler as its Deployment runs it. `reports` has one for each cycle so far."""

    def __init__(self, descheduler: Descheduler, api: Api, policy: Policy, length: float, delay: float) -> None:
        self.reports: list[Report] = []
        self.seconds = length
        self.policy = policy
        self._descheduler = descheduler
        self._api = api
        # A cycle that is due sees the cluster at rest, and not halfway through the other work of that instant.
        self._is_due = False
        self._timer = api.loop.call_later(delay, self._on_timer)
        api.loop.on_idle(self._run_if_due)

    @property
    def evicted(self) -> list[str]:
        return [pod for report in self.reports for pod in report.evicted]

    @property
    def due_in(self) -> float | None:
        """Seconds until the next cycle, unless it was stopped."""
        return None if self._timer.task is None else (self._timer.due - self._api.clock.micros) / MICROS

    def stop(self) -> None:
        with self._api.runtime.lock:
            self._timer.cancel()
            self._is_due = False

    def _on_timer(self) -> None:
        self._is_due = True
        self._timer = self._api.loop.call_later(self.seconds, self._on_timer)

    def _run_if_due(self) -> None:
        if self._is_due:
            self._is_due = False
            self._api.loop.call_soon(lambda: self.reports.append(self._descheduler.run(self.policy)))


def _nodes(cycle: Cycle) -> list[Object]:
    """The nodes that the cycle works on, which are none if there are fewer than two."""
    try:
        selector = parse_selector(cycle.policy.spec.node_selector)
    except ValueError as error:
        _skip(cycle, "nodeSelector", f"the cycle is skipped: {error}")
        return []
    nodes = [node for node, is_in in zip(cycle.table.nodes, cycle.table.ready(selector), strict=True) if is_in]
    if len(nodes) < 2:
        matching = f' that match "{selector}"' if selector.requirements else ""
        cycle.report.notes.append(f"the cycle is skipped: it needs two ready nodes{matching}, and found {len(nodes)}")
        return []
    return nodes


def _skip(cycle: Cycle, path: str, problem: str) -> None:
    cycle.report.notes.append(problem)
    cycle.policy.warn(path, problem)
