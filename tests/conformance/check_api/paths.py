"""Paths into JSON values, such as `items.*.metadata.name`."""

import json
import re
from typing import Any


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def segments(path: str) -> list[str]:
    return [inside or plain for inside, plain in re.findall(r"\(([^)]*)\)|([^.]+)", path)]


def lookup(value: Any, path: list[str]) -> Any:
    if not path or value is None:
        return value
    head, rest = path[0], path[1:]
    if isinstance(value, dict):
        return lookup(value.get(head), rest)
    if not isinstance(value, list):
        return None
    if head == "*":
        return [lookup(item, rest) for item in value]
    if head.isdigit():
        return lookup(value[int(head)], rest) if int(head) < len(value) else None
    key, _, wanted = head.partition("=")
    return lookup(next((item for item in value if lookup(item, [key]) == wanted), None), rest)


def assign(target: Any, path: list[str], value: Any) -> None:
    """Set the value at a path, making maps on the way; None removes it."""
    key: Any = int(path[0]) if isinstance(target, list) else path[0]
    if len(path) > 1:
        assign(target[key] if isinstance(target, list) else target.setdefault(key, {}), path[1:], value)
    elif value is None:
        target.pop(key) if isinstance(target, list) else target.pop(key, None)
    elif isinstance(target, list) and key == len(target):
        target.append(value)
    else:
        target[key] = value
