"""The arguments of the two sweep markers."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

from harness.core.clock import seconds
from harness.core.errors import NotSettled, suggestion
from harness.core.points import points_matching
from harness.sweeps.faults import FAULTS
from harness.sweeps.snapshots import Ignored

RECOVERY_SECONDS = 900
"""Enough for a container's longest backoff, and for a program that looks at everything again every ten minutes."""

_VERBS = sorted(point.removeprefix("api.") for point in points_matching("api.*"))
_CLIENTS_WORDS = {"read": "get", "replace": "update", "apply": "patch"}
_ARGUMENTS = ("faults", "kinds", "verbs", "budget", "acceptable", "depth", "converges", "ignore", "recovery")


@dataclass(frozen=True, slots=True)
class FaultOptions:
    """The arguments of `fault_sweep`: which faults strike which requests, and which exceptions are no failure."""

    faults: tuple[str, ...] | None
    """`None` for the usual ones, which depend on whether the code is a program."""
    kinds: tuple[str, ...]
    """Empty for all."""
    verbs: tuple[str, ...]
    budget: int | None
    acceptable: tuple[type[BaseException], ...]
    depth: int
    converges: bool
    ignore: tuple[Ignored, ...]
    recovery: float
    """In seconds."""

    def accepts(self, error: BaseException | None) -> bool:
        """Whether a run may end with this error.

        `acceptable=Exception` is about the code under test, and must not excuse the test's own assertions.
        """
        is_verdict = isinstance(error, (AssertionError, NotSettled))
        named = tuple(kind for kind in self.acceptable if not (is_verdict and kind in (Exception, BaseException)))
        return isinstance(error, named)

    @classmethod
    def parse(cls, *positional: Any, **arguments: Any) -> Self:
        if positional:
            raise TypeError(f"fault_sweep takes only keyword arguments: {', '.join(_ARGUMENTS)}")
        _chosen("argument", arguments, _ARGUMENTS)
        budget = arguments.get("budget")
        if budget is not None and (type(budget) is not int or budget < 1):
            raise ValueError(f"fault_sweep: budget is a number of runs from 1, got {budget!r}")
        acceptable = _several(arguments.get("acceptable", ()))
        if not all(isinstance(entry, type) and issubclass(entry, BaseException) for entry in acceptable):
            raise TypeError(f"fault_sweep: acceptable takes exception classes, got {arguments['acceptable']!r}")
        depth, converges = arguments.get("depth", 1), arguments.get("converges", False)
        if type(depth) is not int or depth not in (1, 2):
            raise ValueError(f"fault_sweep: depth is the most faults in one run, 1 or 2; got {depth!r}")
        if not isinstance(converges, bool):
            raise TypeError(f"fault_sweep: converges takes True or False, got {converges!r}")
        return cls(
            _chosen("fault", _several(arguments["faults"]), FAULTS) if arguments.get("faults") is not None else None,
            _several(arguments.get("kinds", ())),
            _chosen("verb", _several(arguments.get("verbs", _VERBS)), _VERBS),
            budget,
            acceptable,
            depth,
            converges,
            _ignored(_several(arguments.get("ignore", ())), converges),
            _recovery(arguments.get("recovery", RECOVERY_SECONDS)),
        )


def seed_count(*positional: Any, **arguments: Any) -> int:
    """The one argument of `seed_sweep`."""
    given = [*positional, *arguments.values()]
    if len(given) != 1 or arguments.keys() - {"n"} or type(given[0]) is not int or given[0] < 1:
        raise ValueError("seed_sweep takes one argument, a number of seeds from 1, as in seed_sweep(20)")
    return given[0]


def _recovery(duration: Any) -> float:
    try:
        return seconds(duration)
    except (TypeError, ValueError) as error:
        raise ValueError(f"fault_sweep: recovery: {error}") from None


def _ignored(paths: tuple[Any, ...], converges: bool) -> tuple[Ignored, ...]:
    if paths and not converges:
        raise ValueError("fault_sweep: ignore names the fields that converges=True does not compare, so it needs that")
    if not all(isinstance(path, str) for path in paths):
        raise TypeError(f'fault_sweep: ignore takes field paths such as "status.attempts", got {paths!r}')
    return tuple(map(Ignored.parse, paths))


def _several(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _chosen(what: str, names: Iterable[Any], known: Collection[str]) -> tuple[str, ...]:
    for name in names:
        if name not in known:
            hint = (
                suggestion(_CLIENTS_WORDS.get(str(name), str(name)), known) or f"; the {what}s are {', '.join(known)}"
            )
            raise ValueError(f'fault_sweep: no {what} "{name}"{hint}')
    return tuple(names)
