"""`Wiring`: the parts of one cluster, joined to one API server."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from harness.agent.agents import Agents
from harness.api import Api, Server, direct
from harness.api.action_fields import kind_test, labels_test
from harness.api.client import TEST_ACTOR
from harness.controllers import Controller
from harness.controllers.framework.limits import pods_asked_for
from harness.controllers.registry import Controllers, chosen_controllers
from harness.core.runtime import Runtime
from harness.descheduler import DeschedulerPlugin
from harness.descheduler.runner import Descheduler
from harness.fakes import Fake
from harness.faults.crashes import Supervisor
from harness.model.manifests import Source
from harness.offers.scheduler import install as install_offers
from harness.placement_policy.plugin import install as install_placement_policy
from harness.scheduler import SchedulerPlugin
from harness.scheduler.scheduler import Scheduler
from harness.transport import Gateway
from harness.virtual_nodes.triggers import install as install_virtual_nodes


@dataclass(frozen=True, slots=True)
class Settings:
    """The arguments of `Cluster`."""

    seed: int
    start: datetime
    pace: float
    scheduler: bool
    controllers: bool | Collection[str]
    agents: bool
    auto_settle: bool
    scheduler_config: Source
    descheduler_policy: Source


class Wiring:
    def __init__(self, settings: Settings, original: "Wiring | None" = None) -> None:
        """With an `original`, this is a fork of it."""
        self.settings = settings
        self.runtime = runtime = Runtime(settings.seed, settings.start, settings.pace)
        self.api = api = Api(Server(runtime), TEST_ACTOR)
        self.on_fork: Callable[[Any], object] | None = None
        """Lets the pytest plugin look after the forks of a cluster that it made."""
        runtime.log.field_tests.update(labels=labels_test, kind=partial(kind_test, api.server.kinds))
        runtime.loop.workload = self._workload
        if original is None:
            direct.bootstrap(api, service_accounts="serviceaccount" in chosen_controllers(settings.controllers))
        else:
            runtime.clock.move_to(original.runtime.clock.micros)
            direct.copy_state(original.api.server, api.server)
        self.scheduler: Scheduler = Scheduler(settings.scheduler_config)
        self.scheduler.start(api, run=settings.scheduler)
        self.descheduler: Descheduler = (
            Descheduler(settings.descheduler_policy) if original is None else original.descheduler.fork()
        )
        self.descheduler.start(api)
        self._own_plugins: list[tuple[Any, str | None, int]] = []
        install_placement_policy(self.scheduler)
        install_virtual_nodes(api)
        if settings.scheduler:
            install_offers(self.scheduler)
        self.controllers = Controllers()
        self.controllers.start(api, names=settings.controllers)
        self.agents = Agents(api) if settings.agents else None
        self.supervisor = Supervisor()
        self.gateway = Gateway(api.acting_as("client"), settings.auto_settle)
        if original is not None:
            self._inherit(original)
        runtime.start_pace()

    def fork(self, **changes: Any) -> "Wiring":
        """A copy with the same objects, clock and users' plugins, but no reactors, fakes or actions."""
        if self.runtime.loop.holds:
            raise RuntimeError("a cluster can't be forked inside a reaction, a plugin or a reconciler")
        # The files that the configuration came from may be gone by now.
        return Wiring(replace(self.settings, scheduler_config=self.scheduler.configuration, **changes), self)

    @property
    def reconciled_kinds(self) -> list[str]:
        """The kinds for which the user has installed a controller."""
        return self.controllers.reconciled_kinds

    def install(self, plugin: Any, name: str | None, weight: int) -> None:
        if type(weight) is not int or weight < 1:
            raise ValueError(f"a plugin's weight is a whole number from 1, got {weight!r}")
        if isinstance(plugin, Fake):
            self.descheduler.check_name(name or plugin.name)
            plugin.attach(self.runtime.reactors, name, weight)
            self.descheduler.install(plugin)
        elif issubclass(plugin if isinstance(plugin, type) else type(plugin), DeschedulerPlugin):
            self.descheduler.install(plugin, name)
            self._own_plugins.append((plugin, name, weight))
        elif isinstance(plugin, Controller):
            self.controllers.install(plugin, name, weight)
            self._own_plugins.append((plugin, name, weight))
        elif isinstance(plugin, SchedulerPlugin):
            self.scheduler.install(plugin, name, weight)
            self._own_plugins.append((plugin, name, weight))
        elif isinstance(plugin, type) and issubclass(plugin, (Controller, SchedulerPlugin)):
            raise TypeError(f"install takes an instance: write {plugin.__name__}()")
        else:
            raise TypeError(
                f"can't install {plugin!r}: it must be a FakePlugin, or derive from SchedulerPlugin, "
                "DeschedulerPlugin or Controller"
            )

    def _inherit(self, original: "Wiring") -> None:
        for plugin, name, weight in original._own_plugins:
            twin = plugin if isinstance(plugin, type) else plugin.fork()
            if twin is not None:
                self.install(twin, name, weight)
        if self.agents is not None and original.agents is not None:
            self.agents.inherit(original.agents)

    def _workload(self) -> int:
        """How many objects there are, Events aside, and how many pods the workloads ask for."""
        api = self.api
        stored = sum(len(table.objects) for name, table in api.server.store.tables.items() if name != "events")
        return stored + pods_asked_for(api)
