"""Choosing the objects that a step acts on, by name, by labels and by count, and saying why none was found."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from harness.core.errors import suggestion
from harness.model.frozen import Json
from harness.model.manifests import Manifest
from harness.model.objects import Object
from harness.model.selectors import Requirement, as_selector
from harness.scenario import shapes

NAMES = shapes.several(shapes.TEXT) | {"description": "A name as a glob, or a list of them"}
KEYS = {"labels": shapes.SELECTOR, "count": shapes.POSITIVE | {"description": "Only so many of those that match"}}
"""Those that choose, besides the one that holds a name."""

_MOST_LISTED = 8


def with_choice(name_key: str, argument: Manifest, folder: Path) -> dict[str, Any]:
    """A step's argument as a mapping, once it is known to choose something. Anything else stands for names."""
    spec = argument.content if isinstance(argument.content, dict) else {name_key: argument.content}
    if "labels" in spec and not as_selector(spec["labels"]).requirements:
        raise ValueError(f'the labels are empty; for all, write {name_key}: "*"')
    if not spec.keys() & {name_key, *KEYS}:
        raise ValueError(f'this needs one of {name_key}, labels and count; for all, write {name_key}: "*"')
    return spec


def without_choice(name_key: str, spec: Json) -> dict[str, Any]:
    return {key: value for key, value in spec.items() if key != name_key and key not in KEYS}


def choose(noun: str, objects: Sequence[Object], name_key: str, spec: Json) -> list[Object]:
    """Those that match, or the first `count` of them. A name is a glob, as generated names can't be written down."""
    for glob in shapes.as_list(spec.get(name_key, [])):
        if not _named(objects, [glob]):
            raise ValueError(f'no {noun} matches "{glob}"{why_no_name(noun, glob, [obj.name for obj in objects])}')
    globs = shapes.as_list(spec.get(name_key, "*"))
    written = " or ".join(globs)
    selector = as_selector(spec.get("labels"))
    named = _named(objects, globs)
    if not named:
        raise ValueError(f"there is no {noun} to choose")
    found = [obj for obj in named if selector.matches(obj.labels)]
    if not found:
        subject = f'{noun} named "{written}"' if name_key in spec else noun
        raise ValueError(f'no {subject} matches the labels "{selector}": {why_no_labels(named, spec["labels"])}')
    if len(found) < spec.get("count", 0):
        criteria = [written] if name_key in spec or "labels" not in spec else []
        if "labels" in spec:
            criteria.append(str(selector))
        raise ValueError(f'the count is {spec["count"]}, but "{" with ".join(criteria)}" matches only {len(found)}')
    return found[: spec.get("count")]


def choose_in(namespace: str, noun: str, objects: Sequence[Object], name_key: str, spec: Json) -> list[Object]:
    """As `choose`, among those of one namespace, or of none."""
    selector = as_selector(spec.get("labels"))
    named = _named(objects, shapes.as_list(spec.get(name_key, "*")))
    homes = {obj.namespace for obj in named if selector.matches(obj.labels)}
    if homes and homes.isdisjoint(("", namespace)):
        others = _listed(sorted(homes))
        raise ValueError(f"no {noun} matches in the namespace {namespace}, but some do in {others}; set namespace")
    return choose(noun, [obj for obj in objects if obj.namespace in ("", namespace)], name_key, spec)


def why_no_labels(objects: Sequence[Object], labels: str | Json) -> str:
    """The term of a selector that none of the objects meets, and what they have instead."""
    for term in as_selector(labels).requirements:
        if not any(term.accepts(obj.labels.get(term.key)) for obj in objects):
            return _why_not(term, objects)
    return "each term is met, but never all together"


def _why_not(term: Requirement, objects: Sequence[Object]) -> str:
    values = sorted({obj.labels[term.key] for obj in objects if term.key in obj.labels})
    if values:
        return f'the values of "{term.key}" are {_listed(values)}'
    keys = sorted({key for obj in objects for key in obj.labels})
    in_full = [key for key in keys if key.endswith(f"/{term.key}")]
    hint = f'; did you mean "{in_full[0]}"?' if in_full else suggestion(term.key, keys)
    return f'none has the label "{term.key}"{hint or f"; they have {_listed(keys)}"}'


def why_no_name(noun: str, glob: str, names: Sequence[str]) -> str:
    """What to add to the message that a glob matches none of the names."""
    if not names:
        return f"; there is no {noun} at all"
    if "=" in glob:
        return f'; to choose by labels, write {{labels: "{glob}"}}'
    if sum(name.startswith(f"{glob}-") for name in names) > 1:
        return f'; did you mean "{glob}-*"?'
    return suggestion(glob, names) or f"; the names are {_listed(names)}"


def _named(objects: Sequence[Object], globs: Sequence[str]) -> list[Object]:
    return [obj for obj in objects if any(fnmatchcase(obj.name, glob) for glob in globs)]


def _listed(words: Sequence[str]) -> str:
    more = f" and {len(words) - _MOST_LISTED} more" if len(words) > _MOST_LISTED else ""
    return (", ".join(words[:_MOST_LISTED]) or "none") + more
