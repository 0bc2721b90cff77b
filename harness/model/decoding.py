"""The one reader of configuration: JSON into dataclasses, by their annotations, as strictly as Kubernetes reads it.

A configuration declares its shape as a dataclass and calls `decode`. So every unknown field, wrong type and bad choice
is reported in the same words, with its path. The annotations may be `bool`, `int`, `float`, `str`, `timedelta`, `Any`,
a `Literal`, another dataclass, a tuple, list, set or mapping, or a union of those. `Annotated` adds a `range` that a
number must be in, or `Parsed`. A rule that spans fields goes in `__post_init__`, and raises a `FieldError` whose path
starts from that dataclass.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from datetime import timedelta
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from harness.core.clock import parse_go_duration
from harness.core.errors import ConfigError, suggestion
from harness.model.frozen import FrozenDict, freeze

T = TypeVar("T")
Count = Annotated[int, range(2**64)]
Positive = Annotated[int, range(1, 2**64)]
Percentage = Annotated[int, range(101)]
Int32 = Annotated[int, range(-(2**31), 2**31)]
OnUnknown = Callable[[str, str], None]
"""Is told of a key that no field has: its path, and a description."""

_NOUNS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class FieldError(ConfigError):
    """What is wrong with one field of a configuration, and the path to it."""

    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path}: {problem}")
        self.path = path
        self.problem = problem

    @classmethod
    def under(cls, path: str, error: ConfigError) -> FieldError:
        """A plugin's complaint, which may start with one of its keys, as an error of the whole configuration."""
        key, problem = re.fullmatch(r"(?s)(?:([^\s:]+): )?(.*)", str(error)).groups()  # type: ignore[union-attr]
        return cls(join(path, key) if key else path, problem)


@dataclasses.dataclass(frozen=True, slots=True)
class Parsed:
    """In `Annotated[T, Parsed(parse)]`: the field is text, and `parse` makes a `T` of it or raises `ValueError`."""

    parse: Callable[[str], Any]


def refuse_unknown(path: str, problem: str) -> None:
    raise FieldError(path, problem)


def ignore_unknown(path: str, problem: str) -> None:
    """For reading a few fields of a larger mapping."""


def unknown_field(key: str, known: Collection[str]) -> str:
    """The problem with a key that no field has."""
    listing = f"; the fields are {', '.join(known)}" if known else "; it takes none"
    return f"unknown field{suggestion(key, known) or listing}"


def require(path: str, text: str | None) -> None:
    """For text that Kubernetes takes as missing when it is empty."""
    if not text:
        raise FieldError(path, "is required")


def first_repeat(values: Iterable[Hashable]) -> int | None:
    """The index of the first value that an earlier one equals."""
    seen = set()
    for index, value in enumerate(values):
        if value in seen:
            return index
        seen.add(value)
    return None


def join(path: str, key: object) -> str:
    return f"{path}.{key}" if path else str(key)


def decode(cls: type[T], value: Any, path: str = "", on_unknown: OnUnknown = refuse_unknown) -> T:
    """An instance of a dataclass. A key that is missing or null leaves its field at the default.

    A field's key is its name in camel case, unless its metadata has a `key`.
    """
    fields = _fields(cls)  # type: ignore[arg-type]
    values = {}
    for key, item in _expect(Mapping, "a mapping", value, path).items():
        if key not in fields:
            on_unknown(join(path, key), unknown_field(str(key), fields))
        elif item is not None:
            values[fields[key][0].name] = convert(fields[key][1], item, join(path, key), on_unknown)
    for key, (field, _) in fields.items():
        if field.name not in values and field.default is field.default_factory is dataclasses.MISSING:
            raise FieldError(join(path, key), "is required")
    try:
        return cls(**values)
    except FieldError as error:
        raise FieldError(join(path, error.path) if error.path else path, error.problem) from None


@cache
def _fields(cls: type) -> dict[str, tuple[dataclasses.Field[Any], Any]]:
    hints = get_type_hints(cls, include_extras=True)
    return {_key_of(field): (field, hints[field.name]) for field in dataclasses.fields(cls) if field.init}


def _key_of(field: dataclasses.Field[Any]) -> str:
    return field.metadata.get("key") or re.sub(r"_(.)", lambda match: match[1].upper(), field.name)


def convert(hint: Any, value: Any, path: str, on_unknown: OnUnknown = refuse_unknown) -> Any:
    """As `decode`, for one value of any annotation."""
    origin = get_origin(hint) or hint
    parameters = get_args(hint)
    if origin in (Union, UnionType):
        return _first_that_fits([option for option in parameters if option is not NoneType], value, path, on_unknown)
    if origin is Annotated and isinstance(parameters[1], Parsed):
        return _parsed(parameters[1], _scalar(str, value, path), path)
    if origin is Annotated:
        return _within(parameters[1], convert(parameters[0], value, path, on_unknown), path)
    if origin is Literal:
        return _one_of(parameters, value, path)
    if origin in _NOUNS:
        return _scalar(origin, value, path)
    if origin is timedelta:
        return _duration(_scalar(str, value, path), path)
    if dataclasses.is_dataclass(origin):
        return decode(origin, {} if value is None else value, path, on_unknown)  # type: ignore[arg-type]
    if origin is Any:
        return freeze(value)
    return _collection(origin, parameters or (Any, Any), value, path, on_unknown)


def _collection(origin: Any, parameters: tuple[Any, ...], value: Any, path: str, on_unknown: OnUnknown) -> Any:
    if isinstance(origin, type) and issubclass(origin, Mapping):
        items = _expect(Mapping, "a mapping", value, path).items()
        return FrozenDict({str(key): convert(parameters[1], item, join(path, key), on_unknown) for key, item in items})
    if not (origin in (list, set, frozenset) or (isinstance(origin, type) and issubclass(tuple, origin))):
        raise TypeError(f"{path}: a plugin's argument can't be read as {origin!r}")
    entries = enumerate(_expect((list, tuple), "a list", value, path))
    converted = tuple(convert(parameters[0], item, f"{path}[{index}]", on_unknown) for index, item in entries)
    return origin(converted) if origin in (list, set, frozenset) else converted


def _first_that_fits(options: list[Any], value: Any, path: str, on_unknown: OnUnknown) -> Any:
    for option in options[:-1]:
        try:
            return convert(option, value, path, on_unknown)
        except FieldError:
            continue
    return convert(options[-1], value, path, on_unknown)


def _expect(kind: Any, noun: str, value: Any, path: str) -> Any:
    if not isinstance(value, kind):
        raise FieldError(path, f"must be {noun}, got {value!r}")
    return value


def _scalar(kind: type, value: Any, path: str) -> Any:
    if value is None:
        return kind()
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    accepted = (int, float) if kind is float else kind
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        raise FieldError(path, f"must be {_NOUNS[kind]}, got {value!r}")
    return value


def _parsed(how: Parsed, text: str, path: str) -> Any:
    try:
        return how.parse(text)
    except ValueError as error:
        raise FieldError(path, f'invalid value "{text}": {error}') from None


def _within(bounds: object, value: Any, path: str) -> Any:
    if not isinstance(bounds, range) or value in bounds:
        return value
    highest = bounds.stop - 1
    # A limit that only the size of an integer sets is not worth naming, unless it was passed.
    if highest < 2**31 - 1:
        raise FieldError(path, f"must be from {bounds.start} to {highest}, got {value}")
    if value < bounds.start:
        raise FieldError(path, f"must be at least {bounds.start}, got {value}")
    raise FieldError(path, f"must be at most {highest}, got {value}")


def _one_of(choices: tuple[Any, ...], value: Any, path: str) -> Any:
    if value not in choices:
        names = [str(choice) for choice in choices if choice != ""]
        raise FieldError(path, f"must be one of {', '.join(names)}, got {value!r}{suggestion(str(value), names)}")
    return value


def _duration(text: str, path: str) -> timedelta:
    try:
        return timedelta(seconds=parse_go_duration(text))
    except (ValueError, OverflowError):
        raise FieldError(path, f'must be a duration in units up to hours, such as "1h30m", got {text!r}') from None
