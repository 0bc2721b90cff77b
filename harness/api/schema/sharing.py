"""Makes the equal parts of different objects one value, so that it is stored, defaulted and checked only once.

The memory is bounded and holds only frozen values, so clusters may share it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from harness.model.frozen import FrozenList, address

Decoder = Callable[[Any, Any, list[str]], Any]
"""Takes a value, the stored value that it replaces, and a list to which it adds the keys that it does not know."""

_MOST_KEYS = 4096
_LONGEST_TEXT = 16_384


@cache
def sharing(read: Decoder) -> Decoder:
    """As `read`, but an input that was seen before gives the same result again.

    An input is known by its identity if it is an earlier result, by that of its items if it is a frozen list, and else
    by its text, which unlike `==` tells `1` from `True`. An entry keeps alive the value whose identities its key holds.
    """
    known: dict[object, tuple[Any, Any]] = {}

    def decode_shared(value: Any, old: Any, strays: list[str]) -> Any:
        identity = tuple(map(address, value)) if type(value) is FrozenList else None
        entry = known.get(address(value)) or known.get(identity)
        if entry is None:
            if len(known) >= _MOST_KEYS:
                known.clear()
            text, stray_count = repr(value), len(strays)
            entry = known.get(text)
            if entry is None:
                result = read(value, old, strays)
                if len(strays) == stray_count and len(text) <= _LONGEST_TEXT:
                    known[text] = known[address(result)] = result, result
                return result
            if identity is not None:
                known[identity] = value, entry[1]
        return old if entry[1] == old else entry[1]

    return decode_shared
