"""What `expect`, `run_until` and `always` say of a cluster."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from harness.api.kinds import Kinds
from harness.cluster import wiring_of
from harness.core.errors import ManifestError
from harness.core.log import Actions
from harness.model.frozen import Json
from harness.model.manifests import Manifest
from harness.scenario import object_checks, shapes
from harness.scenario.counts import Count
from harness.scenario.field_paths import check_paths
from harness.scenario.shapes import ACTION_FIELDS, FLAG, POINT, TEXT, record, several, short_or
from harness.scenario.stage import Stage

_ACTIONS_SHOWN = 3
_KINDS = {"pods": "Pod", "nodes": "Node"}
_QUERY = {"point": POINT, **ACTION_FIELDS, "failed": FLAG}
_ACTIONS = record(
    **_QUERY,
    fake_plugin=TEXT | {"description": "Look at this fake's actions only"},
    count=shapes.COUNT,
    order=shapes.list_of(short_or("string", POINT, record(**_QUERY))) | {"minItems": 1},
)

SUBJECTS = {
    "pods": several(object_checks.PODS),
    "nodes": several(object_checks.NODES),
    "objects": several(object_checks.OBJECTS),
    "actions": several(_ACTIONS),
}
EXPECTATION = record(**SUBJECTS) | {"minProperties": 1}


def parts(expectation: Manifest) -> Iterator[tuple[str | None, Manifest]]:
    """Each check, with the kind of object that it is about; `None` for actions."""
    for subject in expectation.content:
        if subject not in SUBJECTS:
            continue
        for part in each(expectation[subject]):
            kind = part.content["kind"] if subject == "objects" else _KINDS.get(subject)
            yield kind, part


def check_early(expectation: Manifest) -> None:
    """Refuse a misspelt field of a built-in kind before any step runs."""
    for spelling, part in parts(expectation):
        if spelling and (kind := Kinds().find(spelling)):
            try:
                check_paths(kind.schema, part.content.get("has", {}))
            except ValueError as error:
                raise ManifestError(part.explain(str(error), "has")) from None


def unmet(stage: Stage, expectation: Manifest) -> Iterator[tuple[str | None, Manifest, str]]:
    """Each of the `parts` that does not hold, with what was found instead."""
    for kind, part in parts(expectation):
        spec = part.content
        problem = object_checks.check_objects(stage.cluster, kind, spec) if kind else _check_actions(stage, spec)
        if problem:
            yield kind, part, problem


def verify(stage: Stage, expectation: Manifest, preamble: str = "") -> None:
    """Raise `UnmetExpectation` unless every part of the expectation holds now."""
    problems = [
        part.explain(preamble + problem) + (_latest_writes(stage, kind, part.content) if kind else "")
        for kind, part, problem in unmet(stage, expectation)
    ]
    if problems:
        raise UnmetExpectation("\n".join(problems))


def each(value: Manifest) -> list[Manifest]:
    """The items of a list, or a single value as one."""
    return [value[index] for index in range(len(value.content))] if isinstance(value.content, list) else [value]


class UnmetExpectation(AssertionError):
    """An expectation that does not hold. Its message has the file and line already."""


def _latest_writes(stage: Stage, kind: str, spec: Json) -> str:
    fields = {key: spec[key] for key in ("name", "namespace", "labels") if key in spec}
    log = wiring_of(stage.cluster).runtime.log
    latest = list(Actions(log, log.entries.kept).where("api.*", kind=kind, **fields))[-_ACTIONS_SHOWN:]
    rows = [(("" if index else "latest").ljust(7), action, "") for index, action in enumerate(latest)]
    return f"\n{log.table(rows)}".rstrip()


def _check_actions(stage: Stage, spec: Json) -> str | None:
    everything = stage.fake_plugin(spec["fake_plugin"]).actions if "fake_plugin" in spec else stage.cluster.actions
    actions = _where(everything, spec)
    count = Count.of(spec.get("count"))
    if len(actions) not in count:
        return actions.mismatch(f"{count} action(s)", too_few=len(actions) < count.least)
    try:
        if "order" in spec:
            actions.assert_order(*(_where(everything, step) for step in spec["order"]))
    except AssertionError as error:
        return str(error)
    return None


def _where(actions: Actions, spec: Any) -> Actions:
    if isinstance(spec, str):
        return actions.where(spec)
    return actions.where(
        spec.get("point", "*"), **{key: value for key, value in spec.items() if key in _QUERY and key != "point"}
    )
