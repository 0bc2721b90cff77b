"""`Scheduler`: the component as the cluster sees it."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from harness.api import Api
from harness.model.manifests import Source
from harness.model.objects import Key, Object, full_name
from harness.scheduler.attempt import ACTOR
from harness.scheduler.cache.cache import Cache
from harness.scheduler.config.configuration import Configuration, parse_configuration
from harness.scheduler.config.doubts import doubts
from harness.scheduler.decision import Decision
from harness.scheduler.explain import explain
from harness.scheduler.framework import Handle, SchedulerPlugin
from harness.scheduler.intake import scheduler_name
from harness.scheduler.plugins import BUILT_IN
from harness.scheduler.profile import Profile
from harness.scheduler.registry import Installed, attach
from harness.scheduler.runner import Runner
from harness.scheduler.vetting import check_installable


class Scheduler:
    """Binds the pods that name one of its profiles. With `run=False` it binds none, and can only `explain`."""

    def __init__(self, api: Api, config: Source = None, *, run: bool = True) -> None:
        api = api.acting_as(ACTOR)
        self.configuration = config if isinstance(config, Configuration) else parse_configuration(config)
        """Another scheduler takes it as its `config`."""
        self._cache = Cache(api)
        self.handle = Handle(api, self._cache, self._wake)
        self.explainers: dict[str, Callable[[Object], Decision]] = {}
        """By `schedulerName`, the dry runs of the cluster's other schedulers."""
        self._installed: dict[str, Installed] = {}
        self._profiles: dict[str, Profile] = {}
        self._plugins: defaultdict[str, dict[str, SchedulerPlugin]] = defaultdict(dict)
        self._runner = Runner(self.handle, self._cache, self.configuration, self._profile) if run else None
        for profile in self.configuration.profiles:
            # One that names only built-in plugins can be checked now.
            names = [mention.name for plugins in profile.plugins.values() for mention in plugins.enabled]
            if profile.plugins and all(name in BUILT_IN for name in names):
                Profile(profile, {}, self.handle, self._plugins[profile.name])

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

    def adopt_plugins(self, original: "Scheduler") -> None:
        """Install a fork of each plugin that the user installed in another scheduler."""
        for name, entry in original._installed.items():
            if not entry.is_default:
                self.install(entry.plugin.fork(), name, entry.weight)

    def explain(self, pod: Object) -> Decision:
        """A dry run. The pod need not be stored, and one that is bound is taken as if it were not."""
        name, known = scheduler_name(pod), [profile.name for profile in self.configuration.profiles]
        if name in self.explainers:
            return self.explainers[name](pod)
        if name not in known:
            message = f'the pod is for the scheduler "{name}", and the profiles are: {", ".join(known)}'
            return Decision(full_name(pod), message=message)
        return explain(pod, self._profile(name), self._cache, self._runner.next_start if self._runner else 0)

    def _profile(self, name: str) -> Profile:
        """Names resolve on first use, since a profile may name a plugin that is installed after the cluster is made."""
        if not self._profiles:
            self._profiles = {
                config.name: Profile(config, self._installed, self.handle, self._plugins[config.name])
                for config in self.configuration.profiles
            }
            known = [*BUILT_IN, *self._installed, *(chain.name for chain in self.handle.api.reactors.chains)]
            for profile in self._profiles.values():
                for doubt in doubts(profile.config, profile.layout, known):
                    self.handle.api.runtime.warn_once(doubt, doubt)
        return self._profiles[name]

    def _wake(self, refused_by: str | None, keys: Iterable[Key] | None) -> None:
        if self._runner is not None:
            self._runner.intake.wake(refused_by, keys)
