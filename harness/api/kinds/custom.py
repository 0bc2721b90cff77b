"""The rows that a CustomResourceDefinition adds to the table of kinds."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from harness.api.kinds.kind import Kind, Path, ScalePaths
from harness.api.validation.custom import custom_rules
from harness.api.validation.metadata import standard_finalizer
from harness.model.frozen import EMPTY, Json
from harness.model.objects import Object

_Converter = Callable[[Object, str], Json]
_ANYTHING = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def custom_kinds(definition: Json, converter: _Converter | None = None) -> list[Kind]:
    """A row for each served version of a valid definition, with the storage version first if it is served."""
    spec = definition["spec"]
    versions = sorted(spec["versions"], key=lambda version: not version["storage"])
    storage = _row(spec, versions[0], None, converter)
    return [
        storage if version is versions[0] else _row(spec, version, storage, converter)
        for version in versions
        if version["served"]
    ]


def _row(spec: Json, version: Json, stored_as: Kind | None, converter: _Converter | None) -> Kind:
    names, subresources = spec["names"], version.get("subresources", EMPTY)
    api_version = f"{spec['group']}/{version['name']}"
    schema = version.get("schema", EMPTY).get("openAPIV3Schema", _ANYTHING)
    scale = _scale_paths(subresources["scale"]) if "scale" in subresources else None
    deprecation = version.get("deprecationWarning", f"{api_version} {names['kind']} is deprecated")
    paths = [field["jsonPath"].removeprefix(".") for field in version.get("selectableFields", ())]
    return Kind(
        api_version,
        names["kind"],
        names["plural"],
        custom_rules(schema, (scale.spec_replicas, scale.status_replicas) if scale else ()),
        tuple(names.get("shortNames", ())),
        tuple(names.get("categories", ())),
        namespaced=spec["scope"] == "Namespaced",
        subresources=tuple(name for name in ("status", "scale") if name in subresources),
        scale=scale,
        selectable_fields={path: path for path in paths},
        stored_as=stored_as,
        converter=converter,
        has_generation=True,
        status_may_not_change=None,
        warns=_bare_finalizers,
        deprecation=deprecation if version.get("deprecated") else "",
        needs_version=True,
        open_api=schema,
        names=names,
    )


def _scale_paths(scale: Json) -> ScalePaths:
    def keys(field: str) -> Path:
        return tuple(scale[field].split(".")[1:])

    selector = keys("labelSelectorPath") if scale.get("labelSelectorPath") else None
    return ScalePaths(keys("specReplicasPath"), keys("statusReplicasPath"), selector)


def _bare_finalizers(new: Object, old: Object | None) -> Iterator[str]:
    known = old["metadata"].get("finalizers", ()) if old else ()
    for name in new["metadata"].get("finalizers", ()):
        if name not in known and standard_finalizer(name):
            advice = "a domain-qualified finalizer name"
            if "." in name:
                advice += " including a path (/)"
            reason = "to avoid accidental conflicts with other finalizer writers"
            yield f'metadata.finalizers: "{name}": prefer {advice} {reason}'
