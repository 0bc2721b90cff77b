"""What `expect`, `run_until` and `always` say of a cluster."""

from collections.abc import Iterator
from typing import Any

from harness.core.log import Actions
from harness.model.frozen import Json
from harness.model.manifests import Manifest
from harness.scenario import object_checks, shapes
from harness.scenario.counts import Count
from harness.scenario.shapes import ACTION_FIELDS, FLAG, POINT, TEXT, record, several, short_or
from harness.scenario.stage import Stage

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


def unmet(stage: Stage, expectation: Manifest) -> Iterator[tuple[Manifest, str]]:
    """Each part of the expectation that does not hold, with what was found instead."""
    for subject in (key for key in expectation.content if key in SUBJECTS):
        for part in each(expectation[subject]):
            spec = part.content
            if subject == "actions":
                problem = _check_actions(stage, spec)
            else:
                kind = {"pods": "Pod", "nodes": "Node"}.get(subject) or spec["kind"]
                problem = object_checks.check_objects(stage.cluster, kind, spec)
            if problem is not None:
                yield part, problem


def verify(stage: Stage, expectation: Manifest, preamble: str = "") -> None:
    __tracebackhide__ = True
    if problems := [part.explain(preamble + problem) for part, problem in unmet(stage, expectation)]:
        raise UnmetExpectation("\n".join(problems))


def each(value: Manifest) -> list[Manifest]:
    """The items of a list, or a single value as one."""
    return [value[index] for index in range(len(value.content))] if isinstance(value.content, list) else [value]


class UnmetExpectation(AssertionError):
    """Its message has the file and line already."""


def _check_actions(stage: Stage, spec: Json) -> str | None:
    everything = stage.fake_plugin(spec["fake_plugin"]).actions if "fake_plugin" in spec else stage.cluster.actions
    actions, count = _where(everything, spec), Count.of(spec.get("count"))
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
