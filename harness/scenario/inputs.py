"""The files and inline documents that a scenario names. All are read before its first step runs."""

from __future__ import annotations

from pathlib import Path

from harness.api.kinds import Kinds
from harness.core.errors import ApiError, ManifestError
from harness.descheduler.policy import Policy
from harness.model.manifests import Manifest, is_path, read_config, read_manifests
from harness.scenario.expectations import each


def manifests(value: Manifest, folder: Path) -> list[Manifest]:
    """The objects in one source or a list of them. Paths are relative to `folder`."""
    return read_manifests(*(_source(part, folder) for part in each(value)))


def strict_manifests(value: Manifest, folder: Path) -> list[Manifest]:
    """As `manifests`, but a misspelt or mistyped field of a built-in kind is refused now."""
    found = manifests(value, folder)
    kinds = Kinds()
    for manifest in found:
        kind = kinds.find(manifest.content["kind"])
        if kind is None or kind.api_version != manifest.content.get("apiVersion"):
            continue
        try:
            _, unknown = kind.decode(manifest.content, None)
        except ApiError as error:
            raise ManifestError(manifest.explain(error.message)) from None
        if unknown:
            path = unknown[0]
            hint = getattr(path, "suggestion", "")
            raise ManifestError(manifest.explain(f'{kind.kind}: unknown field "{path}"{hint}', path))
    return found


def configuration(value: Manifest, folder: Path) -> Manifest:
    return read_config(_source(value, folder), "configuration")


def policy(value: Manifest, folder: Path) -> Policy | None:
    """The descheduler policy in a source, which may be a chart's whole output."""
    return None if value.content is None else Policy(_source(value, folder))


def _source(value: Manifest, folder: Path) -> Manifest | Path | str:
    if not isinstance(value.content, str):
        return value
    if not is_path(value.content):
        return value.content
    return existing(value, folder / value.content)


def existing(value: Manifest, path: Path) -> Path:
    """The path that `value` names, if there is something."""
    if not path.exists():
        raise ManifestError(value.explain(f"no file or folder {path}; paths are relative to the scenario's file"))
    return path
