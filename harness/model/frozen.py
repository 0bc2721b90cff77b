"""Read-only JSON values.

A stored value never changes, so it is shared freely: between versions of an object, with the action log and between
clusters. `a is b` therefore proves that a part is unchanged, and whatever is computed from a value can be kept on it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from itertools import compress, count
from operator import is_not
from types import ModuleType
from typing import Any, NoReturn, TypeVar

from harness.core.errors import ManifestError
from harness.core.import_hooks import ImportHooks

Json = Mapping[str, Any]
T = TypeVar("T")
V = TypeVar("V")

MAX_DEPTH = 100
"""How far dicts and lists may be nested, in text and in Python values alike."""

address: Callable[[object], int] = object.__hash__
"""Tells live objects apart as `id` does, in a tenth of the time: each call of `id` runs the guard's audit hook."""


def too_deep() -> ManifestError:
    return ManifestError(f"a value is nested more than {MAX_DEPTH} levels deep, or contains itself")


def _refuse(self: object, *args: object, **kwargs: object) -> NoReturn:
    raise TypeError("objects from the cluster are read-only: change a copy from .to_dict(), or use cluster.patch()")


class FrozenDict(dict[str, Any]):
    """A read-only dict. The constructor is shallow: give it frozen values, or call `freeze`."""

    __slots__ = ("_derived",)
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def to_dict(self) -> dict[str, Any]:
        """A plain, changeable copy."""
        return {key: thaw(value) for key, value in self.items()}

    def __deepcopy__(self, memo: object) -> dict[str, Any]:
        return self.to_dict()

    def __copy__(self) -> dict[str, Any]:
        return dict(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class FrozenList(list[Any]):
    """A read-only list. The constructor is shallow, as `FrozenDict`'s is."""

    __slots__ = ("_derived",)
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __deepcopy__(self, memo: object) -> list[Any]:
        return [thaw(item) for item in self]

    def __copy__(self) -> list[Any]:
        return list(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


EMPTY = FrozenDict()
D = TypeVar("D", bound=FrozenDict)


def freeze(value: Any, levels: int = MAX_DEPTH) -> Any:
    """A read-only version of a JSON value. Parts that are frozen already are shared, not copied.

    A value that is nested more than `levels` deep is a `ManifestError`, and so one that contains itself is too.
    """
    kind = type(value)
    if kind is str or kind is int or isinstance(value, (FrozenDict, FrozenList)):
        return value
    if not levels and isinstance(value, (dict, list, tuple)):
        raise too_deep()
    if isinstance(value, dict):
        return FrozenDict({key: item if type(item) is str else freeze(item, levels - 1) for key, item in value.items()})
    if isinstance(value, (list, tuple)):
        return FrozenList([freeze(item, levels - 1) for item in value])
    return value


def thaw(value: Any) -> Any:
    """A plain, changeable deep copy of a JSON value."""
    if isinstance(value, dict):
        return {key: thaw(item) for key, item in value.items()}
    if isinstance(value, list):
        return [thaw(item) for item in value]
    return value


def same(left: Any, right: Any) -> bool:
    """Equal as JSON. To `==`, `true` is 1 and `false` is 0, so use this wherever a value's type is not fixed."""
    return left is right or (left == right and _booleans_match(left, right))


def _booleans_match(left: Any, right: Any) -> bool:
    """Of two equal values."""
    if isinstance(left, dict):
        return all(item is right[key] or _booleans_match(item, right[key]) for key, item in left.items())
    if isinstance(left, list):
        return all(map(_booleans_match, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def changed_span(items: Sequence[Any], old: Sequence[Any]) -> range:
    """The positions of `items`, less those at either end that hold the very items of that end of `old`."""
    shorter = min(len(items), len(old))
    head = next(compress(count(), map(is_not, items, old)), shorter)
    tail = next(compress(count(), map(is_not, reversed(items), reversed(old))), shorter)
    return range(head, len(items) - tail)


def replace(value: D, /, **changes: Any) -> D:
    """`value` with some keys replaced. Unlike in `dataclasses.replace`, `None` removes a key."""
    result = dict(value)
    for key, item in changes.items():
        if item is None:
            result.pop(key, None)
        else:
            result[key] = item if type(item) is str else freeze(item)
    return type(value)(result)


def merge(value: Any, patch: Any) -> Any:
    """Apply a JSON merge patch (RFC 7386) to a frozen value. What the patch leaves as it was keeps its identity."""
    if not isinstance(patch, dict):
        return value if same(value, patch) else freeze(patch)
    if isinstance(value, FrozenDict):
        base = value
    elif isinstance(value, dict):
        base = freeze(value)
    else:
        base = EMPTY
    result = dict(base)
    changed = False
    for key, item in patch.items():
        if item is not None:
            old = base.get(key)
            result[key] = new = merge(old, item)
            changed = changed or new is not old
        elif key in result:
            del result[key]
            changed = True
    return type(base)(result) if changed else base


def dig(value: Any, path: Sequence[str]) -> Any:
    """The value under a path of keys, or `None` if a part of the path is missing."""
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def derived(compute: Callable[[V], T]) -> Callable[[V], T]:
    """Cache a pure function of one frozen value on that value, for as long as it lives. Plain values are not cached.

    Each cached value gains a small dict, so prefer parts that many objects share, such as a pod's containers.
    """

    @wraps(compute)
    def cached(value: V) -> T:
        cache: dict[object, T] | None = getattr(value, "_derived", None)
        if cache is None:
            if not isinstance(value, (FrozenDict, FrozenList)):
                return compute(value)
            cache = value._derived = {}  # type: ignore[union-attr]
        if compute not in cache:
            cache[compute] = compute(value)
        return cache[compute]

    return cached


def _represent(dumper: Any, value: FrozenDict | FrozenList) -> Any:
    dumper.alias_key = None  # Sharing is our own affair: it must not show as YAML anchors.
    return dumper.represent_dict(value) if isinstance(value, dict) else dumper.represent_list(value)


def _teach_yaml(module: ModuleType) -> None:
    for representer in (module.SafeRepresenter, module.Representer):
        representer.add_multi_representer(FrozenDict, _represent)
        representer.add_multi_representer(FrozenList, _represent)


ImportHooks({"yaml.representer": _teach_yaml}).install()
