"""`Scheduler`: the component as the cluster sees it, which joins the parts of this package.

`queueing` says which pod is next, `scheduling` makes one attempt at it, and `profiles` says which plugins that attempt
asks, as `config` has it. `framework` is what plugins are written against, `plugins` are the default ones, and `cache`
holds the nodes and their pods.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from harness.api import Api
from harness.model.manifests import Source
from harness.model.objects import Key, Object, full_name
from harness.model.pods import scheduler_name
from harness.scheduler.cache.cache import Cache
from harness.scheduler.config.configuration import Configuration
from harness.scheduler.config.likely_mistakes import likely_mistakes
from harness.scheduler.framework import Handle, SchedulerPlugin
from harness.scheduler.plugins import BUILT_IN
from harness.scheduler.profiles.profile import SchedulerProfile
from harness.scheduler.profiles.registry import Installed, attach
from harness.scheduler.profiles.vetting import check_installable
from harness.scheduler.scheduling.attempt import ACTOR
from harness.scheduler.scheduling.runner import SchedulingLoop

if TYPE_CHECKING:
    from harness.scheduler.decision import Decision
    from harness.scheduler.scheduling.simulation import Simulation


class Scheduler:
    """Binds the pods that name one of its profiles."""

    def __init__(self, config: Source = None) -> None:
        self.configuration = _configuration(config)
        self.explainers: dict[str, Callable[[Object], Decision]] = {}
        """By `schedulerName`, the dry runs of the cluster's other schedulers."""
        self._installed: dict[str, Installed] = {}
        self._profiles: dict[str, SchedulerProfile] = {}
        self._plugins: defaultdict[str, dict[str, SchedulerPlugin]] = defaultdict(dict)
        self._runner: SchedulingLoop | None = None

    def start(self, api: Api, *, run: bool = True) -> None:
        """Join a cluster. With `run=False` it binds no pod, and can only `explain`."""
        api = api.acting_as(ACTOR)
        self._cache = Cache(api)
        self.handle = Handle(api, self._cache, self._wake)
        if run:
            self._runner = SchedulingLoop(self.handle, self._cache, self.configuration, self._profile)
        for profile in self.configuration.profiles:
            # One that names only built-in plugins can be checked now.
            names = [entry.name for plugins in profile.plugins.values() for entry in plugins.enabled]
            if profile.plugins and all(name in BUILT_IN for name in names):
                SchedulerProfile(profile, {}, self.handle, self._plugins[profile.name])

    def fork(self) -> Scheduler:
        """A scheduler with the same configuration, whose file may be gone by now."""
        return Scheduler(self.configuration)

    def install(
        self, plugin: SchedulerPlugin, name: str | None = None, weight: int = 1, *, default: bool = False
    ) -> None:
        """Enable a plugin in every profile that does not mention it.

        A `default` one is treated as the built-in ones are: `disabled: "*"` covers it, and forks bring their own.
        """
        name = name or getattr(plugin, "name", None) or type(plugin).__name__
        check_installable(plugin, name, self._installed)
        self._installed[name] = Installed(attach(plugin, self.handle), weight, default)
        self._profiles = {}

    def explain(self, pod: Object) -> Decision:
        """A dry run. The pod need not be stored, and one that is bound is taken as if it were not."""
        from harness.scheduler.decision import Decision
        from harness.scheduler.scheduling.explain import explain

        name = scheduler_name(pod)
        known = [profile.name for profile in self.configuration.profiles]
        if name in self.explainers:
            return self.explainers[name](pod)
        if name not in known:
            message = f'the pod is for the scheduler "{name}", and the profiles are: {", ".join(known)}'
            return Decision(full_name(pod), message=message)
        return explain(pod, self._profile(name), self._cache, self._runner.next_start if self._runner else 0)

    def simulate(self) -> AbstractContextManager[Simulation]:
        """For a block in which to ask where pods would fit if there were other nodes."""
        from harness.scheduler.scheduling.simulation import simulation

        known = [profile.name for profile in self.configuration.profiles]
        return simulation(self.handle, self._cache, lambda name: self._profile(name) if name in known else None)

    def _profile(self, name: str) -> SchedulerProfile:
        """Names resolve on first use, since a profile may name a plugin that is installed after the cluster is made."""
        if not self._profiles:
            self._profiles = {
                config.name: SchedulerProfile(config, self._installed, self.handle, self._plugins[config.name])
                for config in self.configuration.profiles
            }
            known = [*BUILT_IN, *self._installed, *(chain.name for chain in self.handle.api.reactors.chains)]
            for profile in self._profiles.values():
                for mistake in likely_mistakes(profile.config, profile.layout, known):
                    self.handle.api.runtime.warn_once(mistake, mistake)
        return self._profiles[name]

    def _wake(self, refused_by: str | None, keys: Iterable[Key] | None) -> None:
        if self._runner is not None:
            self._runner.handlers.wake(refused_by, keys)


def _configuration(config: Source) -> Configuration:
    if config is None:
        return Configuration()
    if isinstance(config, Configuration):
        return config
    from harness.scheduler.config.reading import read_configuration  # Most clusters have none to read.

    return read_configuration(config)
