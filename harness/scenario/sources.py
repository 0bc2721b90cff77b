"""The steps that bring objects: `apply`, `load`, `helm` and `kustomize`."""

from __future__ import annotations

from pathlib import Path

from harness.core.errors import ManifestError
from harness.model.manifests import Manifest, in_namespace
from harness.model.rendering import helm, kustomize
from harness.scenario import inputs, shapes
from harness.scenario.expectations import each
from harness.scenario.shapes import TEXT, record, short_or

_NAMESPACE = TEXT | {"minLength": 1, "description": "For the objects that name none"}
SOURCES = shapes.several({"type": ["string", "object"]})
APPLY = {
    "if": {
        "type": "object",
        "not": {"required": ["kind"]},
        "anyOf": [{"required": ["from"]}, {"required": ["namespace"]}],
    },
    "then": record("from", **{"from": SOURCES}, namespace=_NAMESPACE),
    "else": SOURCES,
}
HELM = short_or(
    "object",
    record("chart", chart=TEXT, name=TEXT, namespace=_NAMESPACE, values=shapes.several(shapes.CONFIGURATION)),
    TEXT,
)
KUSTOMIZE = short_or("object", record("folder", folder=TEXT, namespace=_NAMESPACE), TEXT)


def to_apply(argument: Manifest, folder: Path) -> list[Manifest]:
    content = argument.content
    if not isinstance(content, dict) or "kind" in content or "from" not in content:
        return inputs.strict_manifests(argument, folder)
    found = inputs.strict_manifests(argument["from"], folder)
    return in_namespace(found, content["namespace"]) if "namespace" in content else found


def rendered_chart(argument: Manifest, folder: Path) -> list[Manifest]:
    """A chart that is no path beside the scenario is left to helm, which may know its repository."""
    options = {"chart": argument.content} if isinstance(argument.content, str) else dict(argument.content)
    chart = options.pop("chart")
    is_local = (folder / chart).exists() or chart.startswith((".", "/")) or Path(chart).exists()
    if is_local:
        chart = inputs.existing(argument, folder / chart)
    if "values" in options:
        options["values"] = [
            inputs.existing(layer, folder / layer.content) if isinstance(layer.content, str) else layer.content
            for layer in each(argument["values"])
        ]
    try:
        return helm(chart, **options)
    except ManifestError as error:
        hint = "" if is_local else f"\nthere is no {folder / chart} either; paths are relative to the scenario's file"
        raise ManifestError(argument.explain(f"{error}{hint}")) from None


def built_overlay(argument: Manifest, folder: Path) -> list[Manifest]:
    options = {"folder": argument.content} if isinstance(argument.content, str) else argument.content
    path = inputs.existing(argument, folder / options["folder"])
    try:
        found = kustomize(path)
    except ManifestError as error:
        raise ManifestError(argument.explain(str(error))) from None
    return in_namespace(found, options["namespace"]) if "namespace" in options else found
