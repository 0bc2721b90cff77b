"""What an expression can cost at worst, given the largest values that its schema allows.

Kubernetes refuses a definition on this estimate, so its prices and its blind spots are kept. It follows sizes along
paths of fields and through a few functions, and takes any other result for endless. Where the two may differ, this
estimate is the lower, so that it never refuses what a real server takes.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from harness.api.cel import tree
from harness.api.cel.checker import Checked
from harness.api.cel.tree import Expr
from harness.api.cel.types import OPTIONAL, Type

_ENDLESS = 2**64 - 1
_SCALARS = ("bool", "double", "duration", "int", "timestamp", "uint")
_ELEMENT, _KEY, _INDEX = "@element", "@key", "@index"
_NEW_LIST, _NEW_MAP = 10, 30

Path = tuple[str, ...]


class _Estimate(NamedTuple):
    """Of one node."""

    cost: int
    size: int
    """The most characters, items or entries that its value has."""
    path: Path = ()
    """How the value is reached from a variable, which is the first step."""


def _scan(size: int, times: int = 1) -> int:
    """The price of reading a string."""
    return math.ceil(size * (times * 0.1))


def _search(text: int, pattern: int) -> int:
    return _scan(text + 1) * math.ceil(pattern / 4)


def _for_each(names: str, price: Callable[..., int]) -> dict[str, Callable[..., int]]:
    return dict.fromkeys(names.split(), price)


_COMPARISONS = " ".join(
    f"{order}_{kind}" for order in ("less", "less_equals", "greater", "greater_equals") for kind in ("string", "bytes")
)
_PRICES: dict[str, Callable[..., int]] = {
    **_for_each(f"equals not_equals {_COMPARISONS}", lambda left, right: _scan(min(left, right))),
    **_for_each("logical_and logical_or", lambda left, right: 0),
    **_for_each("add_string add_bytes", lambda left, right: _scan(left + right)),
    **_for_each("starts_with_string ends_with_string", lambda text, part: _scan(part)),
    **_for_each("matches_string find findAll", lambda text, pattern, *_: _search(text, pattern)),
    **_for_each("replace split ip.isCanonical", lambda text, *_: _scan(text, 2)),
    **_for_each("sets.contains sets.intersects", lambda left, right: 1 + left * right),
    **_for_each(
        "bytes_to_string string_to_bytes format strings.quote lowerAscii upperAscii substring trim url ip(string) isIP "
        "cidr isCIDR quantity isQuantity semver isSemver",
        lambda text, *_: _scan(text),
    ),
    **_for_each("containsIP(string) containsCIDR(string)", lambda cidr, text: 4 + _scan(text)),
    "sets.equivalent": lambda left, right: 1 + 2 * left * right,
    "contains_string": lambda text, part: _scan(text) * _scan(part),
    "in_list": lambda item, items: items,
    "validate": lambda name, text: _scan(text) * 32,
}
"""From the sizes of the operands, by an overload's id or a function's name. Any other call costs 1."""
_SIZES: dict[str, Callable[..., int]] = {
    **_for_each("add_string add_bytes add_list", lambda left, right: left + right),
    **_for_each("bytes_to_string dyn find findAll lowerAscii upperAscii substring trim url", lambda first, *_: first),
    "string_to_bytes": lambda text: text * 4,
    "strings.quote": lambda text: text * 2 + 2,
}
_OVER_ITEMS = ("indexOf", "isSorted", "lastIndexOf", "max", "min", "sum")


def estimate_cost(checked: Checked) -> int:
    """For a rule in a definition, whose variables all have the type of `self`."""
    if not checked.has_exact_types:
        return 0
    return _Estimator(checked).visit(checked.root, {}).cost


class _Estimator:
    """One pass over a tree. `local` has the variables of the comprehensions around a node."""

    def __init__(self, checked: Checked) -> None:
        self._checked = checked

    def visit(self, expr: Expr, local: Mapping[str, _Estimate]) -> _Estimate:
        if expr.HasField("constant"):
            return _Estimate(0, len(expr.constant.string) if expr.constant.HasField("string") else 1)
        if expr.HasField("ident"):
            known = local.get(expr.ident.name, _Estimate(0, _ENDLESS, (expr.ident.name,)))
            return self._sized(expr, 1, known.path, known.size)
        if expr.HasField("comprehension"):
            return self._loop(expr, local)
        parts = [self.visit(child, local) for child in tree.children(expr)]
        cost = sum(part.cost for part in parts)
        if expr.HasField("call"):
            return self._call(expr, parts, cost)
        if expr.HasField("select"):
            if expr.select.test_only:
                return _Estimate(cost, 1)
            is_typed = self._checked.type_of(expr.select.operand).name in ("map", "object")
            return self._sized(expr, cost + 1 if is_typed else cost, (*parts[0].path, expr.select.field))
        if expr.HasField("list"):
            return _Estimate(cost + _NEW_LIST, len(parts))
        return _Estimate(cost + _NEW_MAP, len(expr.map.entries))

    def _sized(self, expr: Expr, cost: int, path: Path = (), otherwise: int = _ENDLESS) -> _Estimate:
        size = self._size_at(path)
        if size is None:
            type_ = self._checked.type_of(expr)
            size = 1 if (type_.element if type_.name == OPTIONAL else type_).name in _SCALARS else otherwise
        return _Estimate(cost, size, path)

    def _size_at(self, path: Path) -> int | None:
        """Whatever a path's first step is, Kubernetes takes it for `self`."""
        type_: Type | None = self._checked.variables["self"] if path else None
        for step in path[1:]:
            if type_ is None or step == _INDEX:
                return None
            if step in (_ELEMENT, _KEY):
                type_ = type_.parameters[-1 if step == _ELEMENT else 0] if type_.parameters else None
            else:
                type_ = type_.fields.get(step)
        return None if type_ is None else type_.max_size

    def _loop(self, expr: Expr, local: Mapping[str, _Estimate]) -> _Estimate:
        loop = expr.comprehension
        items, start = self.visit(loop.iter_range, local), self.visit(loop.accu_init, local)
        is_list = self._checked.type_of(loop.iter_range).name == "list"
        if loop.iter_var2:
            steps = {loop.iter_var: _INDEX if is_list else _KEY, loop.iter_var2: _ELEMENT}
        else:
            steps = {loop.iter_var: _ELEMENT if is_list else _KEY}
        after = {**local, loop.accu_var: start}
        within = after | {name: _Estimate(0, _ENDLESS, (*items.path, step)) for name, step in steps.items()}
        each = self.visit(loop.loop_condition, within).cost + self.visit(loop.loop_step, within).cost
        result = self.visit(loop.result, after)
        if loop.iter_var == "#unused" and loop.accu_var.startswith("@"):
            # The library binds the target of `optMap` to a name that it reads twice. Kubernetes has no such step.
            return _Estimate(start.cost + result.cost - 2, result.size)
        is_collection = loop.accu_init.HasField("list") or loop.accu_init.HasField("map")
        cost = items.cost + start.cost + items.size * each + result.cost
        return _Estimate(cost, items.size if is_collection else result.size)

    def _call(self, expr: Expr, parts: list[_Estimate], cost: int) -> _Estimate:
        function, operands = expr.call.function, tree.operands(expr)
        sizes = [part.size for part in parts]
        types = [self._checked.type_of(each) for each in operands]
        if function == "_?_:_":
            return _Estimate(parts[0].cost + max(parts[1].cost, parts[2].cost), max(sizes[1:]))
        if function == "_[_]" and types[0].name != OPTIONAL:
            item = self._sized(expr, cost + 1, (*parts[0].path, _ELEMENT))
            return item if parts[0].path else item._replace(size=0)
        if function == "_==_" and "." in types[0].name:
            return _Estimate(cost + 1, 1)
        if function in _OVER_ITEMS:
            is_text = types[0].element.name in ("string", "bytes")
            each = 1 + _scan(self._item_size(parts[0])) if is_text else 1
            return self._sized(expr, cost + (sizes[0] * each if types[0].name == "list" else _scan(sizes[0])))
        if function == "join":
            size = sizes[0] * self._item_size(parts[0]) + sum(sizes[1:]) * max(sizes[0] - 1, 0)
            return _Estimate(cost + _scan(size), size)
        overloads = [each.rpartition(".")[2] for each in self._checked.overloads.get(expr.id, ())]
        names = [function, *overloads]
        cost += max((_PRICES[name](*sizes) for name in names if name in _PRICES), default=1)
        if function in ("replace", "split"):
            return _Estimate(cost, _size_of_edit(function, operands, sizes))
        known = [_SIZES[name](*sizes) for name in names if name in _SIZES]
        return _Estimate(cost, max(known)) if known else self._sized(expr, cost)

    def _item_size(self, items: _Estimate) -> int:
        size = self._size_at((*items.path, _ELEMENT)) if items.path else None
        return _ENDLESS if size is None else size


def _size_of_edit(function: str, operands: list[Expr], sizes: list[int]) -> int:
    """Of the result of `split` or `replace`."""
    if function == "split":
        has_limit = len(operands) == 3 and operands[2].constant.HasField("int")
        return max(int(operands[2].constant.int), 0) if has_limit else sizes[0]
    text, shortest, new = sizes[0], len(operands[1].constant.string), sizes[2]
    if shortest == 0:
        return text + (text + 1) * new if operands[1].HasField("constant") else text
    return text if new <= shortest else math.ceil(text / shortest) * new
