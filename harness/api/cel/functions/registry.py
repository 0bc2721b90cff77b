"""How a Python function becomes a CEL function.

The runtime has no types of ours. A value of a type with a dot in its name, such as `net.IP`, is a map from that name
to a plain value, which must be equal for equal values. Functions take and return only the plain value.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from harness.api.cel.errors import EvaluationError

F = TypeVar("F", bound=Callable[..., Any])

_TYPE_NAMES = {
    bool: "bool",
    bytearray: "bytes",
    dict: "map",
    float: "double",
    int: "int",
    list: "list",
    str: "string",
    type(None): "null_type",
}


class Overload(NamedTuple):
    """One signature of a function."""

    id: str
    name: str
    is_method: bool
    parameters: tuple[str, ...]
    result: str
    implementation: Callable[..., Any]
    then: str
    """The CEL function that is applied to the result, for what Python can't hand over, such as an optional."""


OVERLOADS: dict[str, Overload] = {}
"""By the id under which the checker reports them."""
DECLARED: dict[str, list[Overload]] = {}
"""Those that the library lacks, by the function's name."""
OWN_TYPES: dict[str, None] = {}
"""The names of the types that the functions add, in the order of their registration."""


def function(signature: str, result: str, *, on: str = "", replaces: str = "", then: str = "") -> Callable[[F], F]:
    """Register `name(parameters)`, as a method if `on` names a type. `replaces` is an overload id of the library's."""
    name, listed = signature.removesuffix(")").split("(")
    parameters = tuple(filter(None, (on, *listed.split(", "))))
    whole = f"{on}.{signature}" if on else signature

    def register(implementation: F) -> F:
        overload = Overload(replaces or whole, name, bool(on), parameters, result, implementation, then)
        OVERLOADS[overload.id] = overload
        if _is_own(result):
            OWN_TYPES[result] = None
        if not replaces:
            DECLARED.setdefault(name, []).append(overload)
        return implementation

    return register


def type_name(value: Any) -> str:
    """The name of a value's CEL type. A `uint` reaches Python as an `int`."""
    if isinstance(value, datetime):
        return "timestamp"
    if isinstance(value, timedelta):
        return "duration"
    if isinstance(value, dict) and len(value) == 1 and (key := next(iter(value))) in OWN_TYPES:
        return str(key)
    return _TYPE_NAMES.get(type(value), "type")


def _is_own(name: str) -> bool:
    return "." in name and "<" not in name


def _fits(value: Any, parameter: str) -> bool:
    outer, _, inner = parameter.removesuffix(">").partition("<")
    if outer == "list":
        return isinstance(value, list) and (not value or _fits(value[0], inner))
    if outer == "map":
        return isinstance(value, dict)
    return outer in ("dyn", "~T") or type_name(value) == ("int" if outer == "uint" else outer)


def dispatch(overloads: Sequence[Overload], *arguments: Any) -> Any:
    """Call the first overload that takes these values. The checker leaves several where an operand is `dyn`."""
    for overload in overloads:
        pairs = list(zip(arguments, overload.parameters, strict=True))
        if all(_fits(*pair) for pair in pairs):
            result = overload.implementation(*(value[name] if _is_own(name) else value for value, name in pairs))
            return {overload.result: result} if _is_own(overload.result) else result
    raise EvaluationError(f"no such overload: {overloads[0].name}({', '.join(map(type_name, arguments))})")


def succeeds(parse: Callable[..., object]) -> Callable[..., bool]:
    """`isURL` from `url`, and the like."""

    def is_valid(*arguments: Any) -> bool:
        try:
            parse(*arguments)
        except EvaluationError:
            return False
        return True

    return is_valid


def comparable(type_: str, key: Callable[[Any], Any]) -> None:
    """Give a type `compareTo`, `isLessThan` and `isGreaterThan`."""

    @function(f"compareTo({type_})", "int", on=type_)
    def compare(left: Any, right: Any) -> int:
        if key(left) == key(right):
            return 0
        return -1 if key(left) < key(right) else 1

    function(f"isLessThan({type_})", "bool", on=type_)(lambda left, right: compare(left, right) < 0)
    function(f"isGreaterThan({type_})", "bool", on=type_)(lambda left, right: compare(left, right) > 0)
