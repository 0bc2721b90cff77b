"""The contract of components and plugins: how each joins a cluster, and what becomes of it in a fork.

Both are made outside any cluster, and then join one. `fork()` never starts anything: it returns a twin that has not
joined a cluster yet, and that carries what the store does not hold. A fork of a cluster is therefore built just as a
new cluster is, from a copy of the store and from these twins, and no part has a second way to come to life.

The protocols are structural, so a component need not import them. `harness.wiring.components` lists the components.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, ClassVar, Protocol, Self, TypeVar

T = TypeVar("T")


class Component(Protocol):
    """A part of a cluster, such as the scheduler. Its constructor takes its configuration, if it has any."""

    @property
    def start(self) -> Callable[..., None]:
        """`start(api, **needs)` joins a cluster, once. The store may be full, so a watch begins with what is there.

        The needs are what the component's entry in the list names: switches of `Cluster`, and other components.
        """

    def fork(self) -> Self | None:
        """A twin that has not started, or `None` if there is nothing to carry over.

        It is started at once, so until then it may refer to its original.
        """


class Host(Component, Protocol):
    """A component that takes users' plugins. Its own `fork` leaves them out: the wiring installs their forks."""

    def install(self, plugin: Any, name: str | None, weight: int) -> None:
        """Start a plugin, or refuse it and change nothing. A `name` replaces the plugin's own."""


class Plugin(Protocol):
    """What `cluster.install` takes. Users derive from a base class that fulfils this."""

    __component__: ClassVar[str]
    """The name of the `Host`. It is spelt so that it can't collide with an attribute of a user's class."""

    def fork(self) -> Self | None:
        """A twin for the copy of a cluster to install, or `None` if copies go without."""


def copy_with_containers(plugin: T) -> T:
    """What a plugin's `fork` does by default: dicts, lists and sets are copied at any depth, and the rest is shared."""
    twin = copy.copy(plugin)
    for name, value in vars(plugin).items():
        vars(twin)[name] = _copy_containers(value)
    return twin


def _copy_containers(value: Any) -> Any:
    # Read-only objects are dicts too. They define `__deepcopy__`, and are safe to share.
    if not isinstance(value, (dict, list, set)) or hasattr(value, "__deepcopy__"):
        return value
    twin = copy.copy(value)
    if isinstance(twin, dict):
        for key in list(twin):
            twin[key] = _copy_containers(twin[key])
    elif isinstance(twin, list):
        twin[:] = [_copy_containers(item) for item in twin]
    return twin
