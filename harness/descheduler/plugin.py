"""What every descheduler plugin is made of: a class, and a frozen dataclass of its arguments."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self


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
    """

    Args: ClassVar[type[PluginArgs]] = PluginArgs
    args: Any = None
    handle: Any = None

    @property
    def name(self) -> str:
        return type(self).__name__
