"""Arguments such as `Cluster(controllers=...)`, which switch parts on and off by name."""

from __future__ import annotations

from collections.abc import Collection

from harness.core.errors import ConfigError, suggestion


def switched_on(names: bool | Collection[str], known: Collection[str], *, argument: str, noun: str) -> Collection[str]:
    """All of `known`, none, those that are named, or all but those named with a leading `-`. Raises `ConfigError`."""
    if isinstance(names, bool):
        return known if names else ()
    if isinstance(names, str) or not isinstance(names, Collection) or not all(isinstance(n, str) for n in names):
        example = next(iter(known))
        raise ConfigError(f'{argument}= takes True, False or a set of names, such as {{"-{example}"}}; got {names!r}')
    left_out = {name[1:] for name in names if name.startswith("-")}
    named = {name for name in names if not name.startswith("-")}
    if unknown := (named | left_out).difference(known):
        name = min(unknown)
        hint = suggestion(name, known) or f"; the {noun}s are {', '.join(known)}"
        raise ConfigError(f'no {noun} "{name}"{hint}')
    if named and left_out:
        raise ConfigError(f"{argument}= names either those to run or those to leave out, but got {sorted(names)}")
    return [name for name in known if name not in left_out] if left_out else named
