"""Strategic merge patch: a merge patch in which some lists merge by a key, steered by `$` directives."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from harness.api.schema import Schema
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, freeze

_DIRECTIVE = "$patch"
_RETAIN_KEYS = "$retainKeys"
_SET_ORDER = "$setElementOrder"
_DELETE_ITEMS = "$deleteFromPrimitiveList"


def strategic_merge(original: Json, patch: Json, schema: Schema | None) -> Any:
    """`original` with `patch` merged in. What the patch does not mention keeps its identity."""
    if _DIRECTIVE in patch:
        return _obey(patch)
    result = _retained(original, patch) if _RETAIN_KEYS in patch else dict(original)
    for key, value in patch.items():
        if key.startswith(_DELETE_ITEMS):
            _delete_items(result, _subject(key, _DELETE_ITEMS), value)
        elif key.startswith(_SET_ORDER):
            name = _subject(key, _SET_ORDER)
            _merge_in_order(result, name, patch, value, _field(schema, name))
        elif key != _RETAIN_KEYS and f"{_SET_ORDER}/{key}" not in patch:
            merged = _merge_value(result.get(key), value, _field(schema, key))
            if merged is None:
                result.pop(key, None)
            else:
                result[key] = merged
    return FrozenDict(result)


def _malformed(message: str) -> ApiError:
    """The real server reports most mistakes in a patch as its own, with no reason."""
    return ApiError(500, message, reason="")


def _shown(value: Any) -> str:
    """A value as Go prints it."""
    if isinstance(value, dict):
        return f"map[{' '.join(f'{key}:{_shown(value[key])}' for key in sorted(value))}]"
    if isinstance(value, (list, tuple)):
        return f"[{' '.join(map(_shown, value))}]"
    return "<nil>" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def _field(schema: Schema | None, name: str) -> Schema | None:
    return None if schema is None else schema.child(name)


def _subject(key: str, directive: str) -> str:
    """The field that a key such as `$setElementOrder/ports` is about."""
    prefix, slash, name = key.partition("/")
    if not slash or prefix != directive:
        about = "primitive list" if directive == _DELETE_ITEMS else "setElementOrder list"
        raise ApiError(400, f"invalid patch format of {about}")
    return name


def _obey(patch: Json) -> FrozenDict:
    if patch[_DIRECTIVE] == "replace":
        return FrozenDict({key: freeze(value) for key, value in patch.items() if key != _DIRECTIVE})
    if patch[_DIRECTIVE] == "delete":
        return EMPTY
    raise _malformed(f"unknown patch type: {patch[_DIRECTIVE]} in map: {_shown(patch)}")


def _retained(original: Json, patch: Json) -> dict[str, Any]:
    keep = patch[_RETAIN_KEYS]
    written = [key for key, value in patch.items() if value is not None and not key.startswith("$")]
    if not isinstance(keep, list) or any(key not in keep for key in written):
        raise ApiError(400, "invalid patch format of retainKeys")
    return {key: value for key, value in original.items() if key in keep}


def _delete_items(result: dict[str, Any], name: str, unwanted: Any) -> None:
    if isinstance(result.get(name), list) and isinstance(unwanted, list):
        result[name] = FrozenList([item for item in result[name] if item not in unwanted])
    elif unwanted is None:
        result.pop(name, None)


def _merge_value(old: Any, patch: Any, schema: Schema | None) -> Any:
    if isinstance(patch, dict):
        if not isinstance(old, dict):
            return _as_new(patch)
        if schema is not None and "replace" in schema.patch_strategy:
            return freeze(patch)
        return strategic_merge(old, patch, schema)
    if isinstance(patch, list):
        if not isinstance(old, list):
            return _as_new(patch)
        if schema is not None and "merge" in schema.patch_strategy:
            return _merge_lists(old, patch, schema)
    return freeze(patch)


def _as_new(patch: Any) -> Any:
    """A part of a patch that has nothing to merge with. Its nulls and whatever holds a `$patch` fall away."""
    if isinstance(patch, dict):
        if _DIRECTIVE in patch:
            return None
        return FrozenDict({key: new for key, value in patch.items() if (new := _as_new(value)) is not None})
    if isinstance(patch, list):
        return FrozenList([new for item in patch if (new := _as_new(item)) is not None or item is None])
    return patch


def _identify(schema: Schema | None) -> Callable[[Any], Any]:
    """A function that tells which item of a list an item stands for."""
    key = schema.merge_key if schema is not None else None

    def identity(item: Any) -> Any:
        if key and (not isinstance(item, dict) or key not in item):
            raise _malformed(f"map: {_shown(item)} does not contain declared merge key: {key}")
        value = item[key] if key else item
        return repr(value) if isinstance(value, (dict, list)) else value

    return identity


def _merge_lists(original: Sequence[Any], patch: Sequence[Any], schema: Schema) -> FrozenList:
    identity = _identify(schema)
    if not schema.merge_key:
        if len({type(item) for item in (*original, *patch)}) > 1:
            raise _malformed(f"list element types are not identical: {_shown([original, patch])}")
        merged = list({identity(item): freeze(item) for item in (*original, *patch)}.values())
        return arrange(merged, patch, original, identity)
    directives = [item for item in patch if isinstance(item, dict) and _DIRECTIVE in item]
    items = [item for item in patch if not (isinstance(item, dict) and _DIRECTIVE in item)]
    for directive in directives:
        if directive[_DIRECTIVE] not in ("delete", "replace"):
            raise _malformed(f"unknown patch type: {directive[_DIRECTIVE]} in map: {_shown(directive)}")
    deleted = {identity(directive) for directive in directives if directive[_DIRECTIVE] == "delete"}
    if any(directive[_DIRECTIVE] == "replace" for directive in directives):
        return arrange([freeze(item) for item in items], items, items, identity)
    kept = [item for item in original if identity(item) not in deleted]
    merged, places = list(kept), _places(kept, identity)
    for item in items:
        place = places.setdefault(identity(item), len(merged))
        if place == len(merged):
            merged.append(freeze(item))
        else:
            merged[place] = strategic_merge(merged[place], item, schema.items)
    return arrange(merged, items, kept, identity)


def _merge_in_order(result: dict[str, Any], name: str, patch: Json, order: Any, schema: Schema | None) -> None:
    original, items = result.get(name, ()), patch.get(name, ())
    if not isinstance(order, list) or not all(isinstance(value, (list, tuple)) for value in (original, items)):
        raise _malformed(f"{_SET_ORDER}/{name} and {name} must be lists")
    identity = _identify(schema)
    remaining = map(identity, order)
    written = [identity(item) for item in items if not (isinstance(item, dict) and _DIRECTIVE in item)]
    if order and not all(key in remaining for key in written):
        raise _malformed(
            f"The order in patch list:\n{_shown(items)}\n doesn't match {_SET_ORDER} list:\n{_shown(order)}\n"
        )
    if name in patch and not (original or items):
        raise _malformed("no elements in any of the given slices")
    if name in result or name in patch:
        merged = _merge_value(result.get(name), items, schema) if name in patch else original
        result[name] = arrange(merged, order, original, identity)


def _places(items: Sequence[Any], identity: Callable[[Any], Any]) -> dict[Any, int]:
    return {identity(item): index for index, item in reversed(list(enumerate(items)))}


def arrange(
    merged: Sequence[Any], order: Sequence[Any], original: Sequence[Any], identity: Callable[[Any], Any]
) -> FrozenList:
    """Items that `order` names come in its order. Each other item stays ahead of those it was ahead of before."""
    wanted, before = _places(order, identity), _places(original, identity)
    named = sorted((item for item in merged if identity(item) in wanted), key=lambda item: wanted[identity(item)])
    unnamed = [item for item in merged if identity(item) not in wanted]
    others = deque(sorted(unnamed, key=lambda item: before.get(identity(item), len(original))))
    result = []
    for item in named:
        while others and before.get(identity(others[0]), len(original)) < before.get(identity(item), -1):
            result.append(others.popleft())
        result.append(item)
    return FrozenList([*result, *others])
