"""`Fakes`: the component that takes a test's fake plugins."""

from __future__ import annotations

from harness.api import Api
from harness.descheduler.runner import Descheduler
from harness.fakes.base import Fake


class Fakes:
    """Makes each fake one of the cluster's reactor chains, and lets descheduler policies name it."""

    def start(self, api: Api, *, descheduler: Descheduler) -> None:
        self._reactors = api.reactors
        self._descheduler = descheduler

    def fork(self) -> Fakes:
        return Fakes()

    def install(self, plugin: Fake | type[Fake], name: str | None, weight: int) -> None:
        if isinstance(plugin, type):
            raise TypeError(f"install a fake, such as {plugin.__name__}(), and not its class")
        self._descheduler.check_name(name or plugin.name)
        plugin.attach(self._reactors, name, weight)
        self._descheduler.install(plugin)
