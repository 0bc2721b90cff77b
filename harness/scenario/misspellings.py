"""Catches the misspelt names that would let an expectation such as `count: 0` pass for no good reason."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from harness.cluster import Cluster, wiring_of
from harness.core.errors import ManifestError, suggestion
from harness.model.manifests import Manifest
from harness.scenario.expectations import parts

_KINDS = {"node": "Node", "namespace": "Namespace"}


def check_names(cluster: Cluster, expectation: Manifest) -> None:
    """Refuse a node or a namespace that never existed.

    This is for the end of a run, since an expectation may name a node that has gone or is yet to come.
    """
    if wiring_of(cluster).runtime.log.entries.dropped:
        return  # What is left of the log can't show that a name never occurred.
    for _, part in parts(expectation):
        for key, kind in _KINDS.items():
            glob = part.content.get(key)
            if glob and not any(fnmatchcase(name, glob) for name in _names_ever(cluster, kind)):
                hint = suggestion(glob, _names_ever(cluster, kind))
                raise ManifestError(part.explain(f'no {key} of this scenario ever matches "{glob}"{hint}', key))


def _names_ever(cluster: Cluster, kind: str) -> Iterator[str]:
    yield from (obj.name for obj in cluster.list(kind))
    yield from (action.name or "" for action in cluster.actions if action.kind == kind)
