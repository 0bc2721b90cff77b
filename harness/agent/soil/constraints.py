"""Interpolation of `${key}`, and the constraints that decide whether a pod may be on a node."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

_VARIABLE = r"\$\{([A-Za-z0-9_/.|-]++)\}"
_DECIMAL = r"[-+]?(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def interpolate(text: str, env: Mapping[str, str]) -> str:
    """Replace each `${key}` and `${key|default}`, in one pass. An unknown key without a default stays as it is."""

    def value(match: re.Match[str]) -> str:
        key, bar, default = match[1].partition("|")
        return env.get(key, default if bar else match[0])

    return re.sub(_VARIABLE, value, text) if "${" in text else text


def quoted_keys(text: str) -> list[str]:
    """The key of each `${key}` in the text."""
    return [variable.partition("|")[0] for variable in re.findall(_VARIABLE, text)]


def satisfies(constraint: Mapping[str, str], env: Mapping[str, str]) -> bool:
    """Whether every pair of `constraint` holds in `env`."""
    return all(_holds(interpolate(left, env), interpolate(right, env)) for left, right in constraint.items())


def _holds(left: str, right: str) -> bool:
    sign, space, operand = right.partition(" ")
    match sign if space else None:
        case "=":
            return left == operand
        case "!=":
            return left != operand
        case "~":
            return _items(left) <= _items(operand)
        case "!~":
            return _items(left).isdisjoint(_items(operand))
        case "<" | "<=" | ">" | ">=":
            if re.fullmatch(_DECIMAL, left) and re.fullmatch(_DECIMAL, operand):
                return _ORDERINGS[sign](float(left), float(operand))
            return _ORDERINGS[sign](left, operand)
    return left == right


def _items(text: str) -> set[str]:
    return {item.strip() for item in text.split(",")}
