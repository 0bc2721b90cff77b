"""JSON Patch (RFC 6902), with the API server's departures from it.

The server lets `replace`, `copy` and `test` name a key that is missing, and counts negative indexes from the end.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from harness.core.errors import ApiError
from harness.model.frozen import MAX_DEPTH, FrozenDict, FrozenList, Json, freeze, same

MAX_OPERATIONS = 10_000
MAX_COPIED_BYTES = 3 * 1024 * 1024
_OPERATION_KEYS = ("op", "path", "from", "value")


class _Rejected(Exception):
    """An operation does not fit the document."""


def json_patch(document: Json, operations: Any) -> Any:
    """`document` after the operations. What they leave as it was keeps its identity."""
    _check_form(operations)
    result: Any = document
    copied_bytes = 0
    for index, operation in enumerate(operations or ()):
        try:
            if operation.get("op") == "copy":
                copied_bytes += len(json.dumps(_read(result, _steps(operation, "from"))))
            if copied_bytes > MAX_COPIED_BYTES:
                raise _Rejected("the copies are too large")
            result = _perform(result, operation)
        except _Rejected as cause:
            error = ApiError(422, "the server rejected our request due to an error in our request")
            error.add_note(f"JSON patch operation {index}: {cause}")
            raise error from None
        except RecursionError:
            raise _too_deep() from None
    if _is_too_deep(result):
        raise _too_deep()
    return result


def _is_too_deep(document: Any) -> bool:
    """Operations can stack shallow values on each other without end."""
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        children = (value.values() if isinstance(value, dict) else value for value in level)
        level = [child for values in children for child in values if isinstance(child, (dict, list))]
    return bool(level)


def _too_deep() -> ApiError:
    return ApiError(400, f"the patched object is nested more than {MAX_DEPTH} levels deep")


def unknown_operation_keys(operations: Any) -> list[str]:
    """Paths such as `[0].vaule`, for field validation."""
    _check_form(operations)
    return [f"[{i}].{key}" for i, step in enumerate(operations or ()) for key in step if key not in _OPERATION_KEYS]


def _check_form(operations: Any) -> None:
    if operations is None:
        return
    if not isinstance(operations, list) or not all(isinstance(operation, dict) for operation in operations):
        raise ApiError(400, "error decoding patch: a JSON patch must be an array of objects")
    if len(operations) > MAX_OPERATIONS:
        raise ApiError(
            413,
            f"Request entity too large: The allowed maximum operations in a JSON patch is {MAX_OPERATIONS}, "
            f"got {len(operations)}",
        )


def _perform(document: Any, operation: Json) -> Any:
    verb, path, value = operation.get("op"), _steps(operation, "path"), freeze(operation.get("value"))
    if verb == "test":
        if not same(_read(document, path), value):
            raise _Rejected(f"the test of {operation['path']} failed")
        return document
    if verb == "replace" and not path and isinstance(value, dict):
        return value
    if verb in ("copy", "move"):
        source = _steps(operation, "from")
        value = _read(document, source)
        if verb == "move":
            document = _edit(document, source, _remove, None)
    edit = _EDITS.get(verb) if isinstance(verb, str) else None
    if edit is None:
        raise _Rejected(f"unknown operation {verb!r}")
    return _edit(document, path, edit, value)


def _steps(operation: Json, key: str) -> list[str]:
    pointer = operation.get(key)
    if not isinstance(pointer, str) or (pointer and "/" not in pointer):
        raise _Rejected(f'"{key}" must be a JSON pointer')
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def _read(value: Any, path: list[str]) -> Any:
    for step in path:
        if not isinstance(value, (dict, list)):
            raise _Rejected(f'nothing holds "{step}"')
        value = value.get(step) if isinstance(value, dict) else value[_index(step, len(value))]
    return value


def _index(step: str, size: int) -> int:
    try:
        return range(size)[int(step)]
    except (ValueError, IndexError):
        raise _Rejected(f'"{step}" is not an index of the list') from None


def _edit(value: Any, path: list[str], edit: Callable[[Any, str, Any], None], argument: Any) -> Any:
    """Copy the containers along `path`, and change the last one."""
    if not path or not isinstance(value, (dict, list)):
        raise _Rejected("the path leads nowhere")
    copy = dict(value) if isinstance(value, dict) else list(value)
    if len(path) == 1:
        edit(copy, path[0], argument)
    else:
        _replace(copy, path[0], _edit(_read(value, path[:1]), path[1:], edit, argument))
    return FrozenDict(copy) if isinstance(copy, dict) else FrozenList(copy)


def _add(container: Any, step: str, value: Any) -> None:
    if isinstance(container, dict):
        container[step] = value
    else:
        container.insert(len(container) if step == "-" else _index(step, len(container) + 1), value)


def _replace(container: Any, step: str, value: Any) -> None:
    container[step if isinstance(container, dict) else _index(step, len(container))] = value


def _remove(container: Any, step: str, value: None) -> None:
    if isinstance(container, dict) and step not in container:
        raise _Rejected(f'there is no key "{step}"')
    del container[step if isinstance(container, dict) else _index(step, len(container))]


_EDITS: dict[str, Callable[[Any, str, Any], None]] = {
    "add": _add,
    "copy": _add,
    "move": _add,
    "replace": _replace,
    "remove": _remove,
}
