"""`Wiring`: the parts of one cluster, joined to one API server.

It knows the components only through their list and their contract. A new cluster and a fork are put together by the
same steps; a fork merely begins with a copy of the store, and with twins of the components that had started.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from harness.api import direct
from harness.api.action_fields import kind_test, labels_test
from harness.controllers.framework.limits import pods_asked_for
from harness.controllers.registry import chosen_controllers
from harness.core.component import Component, Host, Plugin
from harness.core.loading import load
from harness.core.query import Test
from harness.core.runtime import Runtime
from harness.faults.crashes import Supervisor
from harness.transport import Gateway
from harness.wiring.components import COMPONENTS, Entry
from harness.wiring.settings import Settings

if TYPE_CHECKING:
    from harness.agent.agents import Agents
    from harness.autoscaling.nodes.autoscaler import NodeAutoscaler
    from harness.descheduler.runner import Descheduler
    from harness.scheduler import SchedulerPlugin
    from harness.scheduler.scheduler import Scheduler


class _Installation(NamedTuple):
    """One call of `install`, which a fork makes again."""

    plugin: Plugin | type[Plugin]
    name: str | None
    weight: int


class Wiring:
    """One cluster's runtime, API server and components, and the gateway by which clients reach them."""

    def __init__(self, settings: Settings, original: Wiring | None = None) -> None:
        """With an `original`, this is a fork of it."""
        self.settings = settings
        self.runtime = Runtime(
            settings.seed,
            settings.start,
            settings.pace,
            field_tests={"labels": labels_test, "kind": self._kind_test},
            workload=self._workload,
            max_actions=settings.max_actions,
        )
        self.api = direct.new_api(self.runtime, audits=settings.authorization == "audit", admission=settings.admission)
        self._entries = {entry.name: entry for entry in COMPONENTS if self._is_switched_on(entry)}
        self._components: dict[str, Component] = {}
        self._twins: dict[str, Component] = {}
        """In a fork, those of the original's components that have yet to start."""
        self._installations: list[_Installation] = []
        self._fork_listeners: list[Callable[[Any], object]] = []
        if original is None:
            direct.bootstrap(self.api, service_accounts="serviceaccount" in chosen_controllers(settings.controllers))
        else:
            self.runtime.clock.move_to(original.runtime.clock.micros)
            direct.copy_state(original.api, self.api)
            twins = {name: component.fork() for name, component in original._components.items()}
            self._twins = {name: twin for name, twin in twins.items() if twin is not None}
        for entry in self._entries.values():
            for trigger in entry.starts:
                trigger(self, partial(self.component, entry.name))
            if entry.name in self._twins:
                self.component(entry.name)
        self.supervisor = Supervisor()
        self.gateway = Gateway(self.api.acting_as("client", user=settings.user), settings.auto_settle)
        if original is not None:
            for plugin, name, weight in original._installations:
                twin = plugin if isinstance(plugin, type) else plugin.fork()
                if twin is not None:
                    self.install(twin, name, weight)
        self.runtime.start_pace()

    @property
    def scheduler(self) -> Scheduler:
        return cast("Scheduler", self.component("scheduler"))

    @property
    def descheduler(self) -> Descheduler:
        return cast("Descheduler", self.component("descheduler"))

    @property
    def agents(self) -> Agents | None:
        return cast("Agents", self.component("agents")) if "agents" in self._entries else None

    @property
    def node_autoscaler(self) -> NodeAutoscaler | None:
        """`None` until there is a node group."""
        return cast("NodeAutoscaler | None", self._components.get("node_autoscaler"))

    @property
    def reconciled_kinds(self) -> list[str]:
        """The kinds for which the user has installed a controller."""
        return list(self.look_up("controllers.reconciled_kinds"))

    def component(self, name: str) -> Component:
        """The component of this name in the list, which is imported and started if this is its first need."""
        with self.runtime.lock:
            if name not in self._components:
                self._start(self._entries[name])
            return self._components[name]

    def look_up(self, path: str) -> Any:
        """What a dotted path stands for. It begins with `settings`, `wiring` or the name of a component."""
        first, *attributes = path.split(".")
        own = {"settings": self.settings, "wiring": self}
        return reduce(getattr, attributes, own[first] if first in own else self.component(first))

    def install(self, plugin: Any, name: str | None, weight: int) -> None:
        """Hand a user's plugin to the component that its base class names."""
        if type(weight) is not int or weight < 1:
            raise ValueError(f"a plugin's weight is a whole number from 1, got {weight!r}")
        host = self._host_of(plugin)
        for entry in self._entries.values():
            if host.name in entry.precedes_plugins_of:
                self.component(entry.name)
        cast("Host", self.component(host.name)).install(plugin, name, weight)
        if host.forks_plugins:
            self._installations.append(_Installation(plugin, name, weight))

    def install_default_plugin(self, plugin: SchedulerPlugin, name: str) -> None:
        """For an extension's scheduler plugin, which profiles treat as one of the default set."""
        self.scheduler.install(plugin, name, default=True)

    def fork(self, **changes: Any) -> Wiring:
        """A copy with the same objects, clock and users' plugins, but no reactors, fakes or actions."""
        if self.runtime.loop.holds:
            raise RuntimeError("a cluster can't be forked inside a reaction, a plugin or a reconciler")
        return Wiring(replace(self.settings, **changes), self)

    def watch_forks(self, listener: Callable[[Any], object]) -> None:
        """Have `listener` called with each `Cluster` that the test forks from this one."""
        self._fork_listeners.append(listener)

    def announce_fork(self, cluster: object) -> None:
        for listener in self._fork_listeners:
            listener(cluster)

    def _is_switched_on(self, entry: Entry) -> bool:
        return entry.switch is None or bool(getattr(self.settings, entry.switch))

    def _start(self, entry: Entry) -> None:
        if entry.name in self._twins:
            component = self._twins.pop(entry.name)
        elif entry.configuration is not None:
            component = load(entry.path)(getattr(self.settings, entry.configuration))
        else:
            component = load(entry.path)()
        needs = {keyword: self.look_up(path) for keyword, path in entry.needs.items()}
        self._components[entry.name] = component  # First, as its own writes may set off its triggers.
        component.start(self.api, **needs)

    def _host_of(self, plugin: Any) -> Entry:
        is_class = isinstance(plugin, type)
        host = self._entries.get(getattr(plugin if is_class else type(plugin), "__component__", ""))
        if host is None:
            raise TypeError(
                f"can't install {plugin!r}: it must be a FakePlugin, or derive from SchedulerPlugin, "
                "DeschedulerPlugin or Controller"
            )
        if is_class and not host.takes_classes:
            raise TypeError(f"install takes an instance: write {plugin.__name__}()")
        return host

    def _kind_test(self, spelling: Any) -> Test:
        return kind_test(self.api.kinds, spelling)

    def _workload(self) -> int:
        """How many objects there are, Events aside, and how many pods the workloads ask for."""
        api = self.api
        stored = sum(count for resource, count in api.counts().items() if resource != "events")
        return stored + pods_asked_for(api)
