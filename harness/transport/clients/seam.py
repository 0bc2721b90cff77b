"""The one place at which each client is intercepted: the attribute that holds its connections."""

from collections.abc import Callable
from typing import Any

from harness.transport.clients import routing


def wrap_attribute(owner: type, name: str, wrapper: Callable[[Any, Any], Any]) -> None:
    """Hand out `wrapper(instance, value)` while routing is engaged. A property also catches instances built earlier."""

    def read(instance: object) -> Any:
        try:
            value = vars(instance)[name]
        except KeyError:
            raise AttributeError(name) from None
        return wrapper(instance, value) if routing.is_engaged() else value

    def write(instance: object, value: Any) -> None:
        vars(instance)[name] = value

    def delete(instance: object) -> None:
        del vars(instance)[name]

    setattr(owner, name, property(read, write, delete))
