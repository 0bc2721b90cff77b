"""What every descheduler plugin is made of: a class, and a frozen dataclass of its arguments."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from harness.core.component import copy_with_containers
from harness.descheduler.handle import Handle


@dataclass(frozen=True)
class PluginArgs:
    """A plugin's `args` in a policy. A field `max_age` is read from the key `maxAge`, by its annotated type."""

    def with_defaults(self) -> Self:
        """Fill in what a field's own default can't express."""
        return self

    def validate(self) -> None:
        """Raise `ConfigError("key: why")` to refuse the policy. The path to the arguments is put in front."""


class DeschedulerPlugin:
    """The base class of strategies and filters. A plugin defines one or more of these methods:

    - `deschedule(nodes)` and `balance(nodes)` evict through `self.handle`, and return `None` or a `Status`.
    - `filter(pod)` and `pre_eviction_filter(pod)` return `True`, `False`, or a `Status` that says why not.

    `self.args` and `self.handle` are those of the profile that is calling.
    """

    __component__: ClassVar[str] = "descheduler"

    Args: ClassVar[type[PluginArgs]] = PluginArgs
    args: Any = None
    handle: Handle = None  # type: ignore[assignment]

    def prepare(self) -> None:
        """Called for each profile before a cycle evicts anything.

        A `ConfigError` refuses the policy, and a `PluginError` makes the cycle skip this profile.
        """

    def fork(self) -> Self:
        """The plugin for a copy of the cluster. It gets its own dicts, lists and sets, and shares the rest."""
        return copy_with_containers(self)


class ScriptedPlugin(DeschedulerPlugin):
    """The base class of fakes.

    A fake records its own calls, and where no profile names it, it is asked as one of the cluster's reactors.
    """
