"""What upstream accepts in a configuration, but its author can hardly have meant."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from harness.core.errors import suggestion
from harness.scheduler.config.configuration import EnabledPlugin, ProfileConfig

_TOPOLOGY = ("PodTopologySpread", "InterPodAffinity")
_NEED_PREPARATION = {
    ("preFilter", "filter"): ("NodePorts", "NodeResourcesFit", "VolumeRestrictions", "VolumeBinding", *_TOPOLOGY),
    ("preScore", "score"): ("TaintToleration", *_TOPOLOGY),
}


def likely_mistakes(
    profile: ProfileConfig, layout: Mapping[str, Sequence[EnabledPlugin]], known: Collection[str]
) -> Iterator[str]:
    """The text of a warning for each. `known` has the names of all plugins."""
    if not profile.plugins and not profile.args:
        return
    for (before, point), needy in _NEED_PREPARATION.items():
        prepared = [entry.name for entry in layout[before]]
        if names := [entry.name for entry in layout[point] if entry.name in needy and entry.name not in prepared]:
            yield (
                f"{profile.where}: each of {', '.join(names)} runs at {point} without its {before}; that works here, "
                "but fails every attempt of the real scheduler"
            )
    for name in [*(name for plugins in profile.plugins.values() for name in plugins.disabled), *profile.args]:
        # Configurations often disable plugins of older releases, but arguments are meant for one that runs.
        if name not in known and ((hint := suggestion(name, known)) or name in profile.args):
            yield f'{profile.where}: there is no plugin "{name}", so its settings have no effect{hint}'
