"""A controller that is neither imported nor started until somebody reads or writes its resource."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pkgutil import resolve_name

from harness.api import Api


@dataclass(frozen=True)
class StandIn:
    """Stands for the controller at `path`, which is `module:name`."""

    resource: str
    path: str

    def start(self, api: Api) -> None:
        api.when_used(self.resource, lambda: resolve_name(self.path)().start(api))


def on_first_use(resource: str, path: str) -> Callable[[], StandIn]:
    return partial(StandIn, resource, path)
