"""Which plugins a profile runs at each point, in which order and with what weight."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from harness.core.errors import ConfigError
from harness.scheduler.config.configuration import MULTI_POINT, POINTS, EnabledPlugin, PluginSet, ProfileConfig

_NOTHING = PluginSet()


def lay_out(
    profile: ProfileConfig,
    defaults: Sequence[EnabledPlugin],
    installed: Sequence[EnabledPlugin],
    points_of: Callable[[EnabledPlugin], Collection[str]],
) -> dict[str, list[EnabledPlugin]]:
    """The plugins by point. `points_of` says where a plugin can take part."""
    everywhere = _multi_point(profile, defaults) + [entry for entry in installed if _is_implied(profile, entry.name)]
    offered: dict[str, list[EnabledPlugin]] = {point: [] for point in POINTS}
    for entry in everywhere:
        for point in points_of(entry):
            offered[point].append(entry)
    for point, own in profile.plugins.items():
        if point == MULTI_POINT:
            continue
        for entry in own.enabled:
            if point not in points_of(entry):
                raise ConfigError(f'{entry.where}: the plugin "{entry.name}" has no {point} extension point')
        offered[point] = _overridden(offered[point], own, installed)
    return offered


def chain_weight(profile: ProfileConfig, name: str, point: str, default: int) -> int | None:
    """The weight of a reactor chain at a point, or `None` if the profile leaves it out there."""
    own = profile.plugins.get(point, _NOTHING)
    multi = profile.plugins.get(MULTI_POINT, _NOTHING)
    enabled = own.enabled if name in own.disabled else (*own.enabled, *multi.enabled)
    for entry in enabled:
        if entry.name == name:
            return entry.weight
    return default if name not in own.disabled and _is_implied(profile, name) else None


def _is_implied(profile: ProfileConfig, name: str) -> bool:
    """An installed plugin runs wherever it can, unless the profile itself says where."""
    is_placed = any(entry.name == name for plugins in profile.plugins.values() for entry in plugins.enabled)
    return not is_placed and name not in profile.plugins.get(MULTI_POINT, _NOTHING).disabled


def _multi_point(profile: ProfileConfig, defaults: Sequence[EnabledPlugin]) -> list[EnabledPlugin]:
    """A default plugin that is enabled again keeps its place, unless it is disabled too."""
    multi = profile.plugins.get(MULTI_POINT, _NOTHING)
    kept = {} if "*" in multi.disabled else {one.name: one for one in defaults if one.name not in multi.disabled}
    return list((kept | {entry.name: entry for entry in multi.enabled}).values())


def _overridden(
    inherited: list[EnabledPlugin], own: PluginSet, installed: Sequence[EnabledPlugin]
) -> list[EnabledPlugin]:
    """Those named in both places come first, then the rest of `multiPoint`, and then the point's own."""
    kept = {
        entry.name: entry
        for entry in inherited
        if entry.name not in own.disabled and ("*" not in own.disabled or entry in installed)
    }
    first = [entry for entry in own.enabled if kept.pop(entry.name, None)]
    return [*first, *kept.values(), *(entry for entry in own.enabled if entry not in first)]
