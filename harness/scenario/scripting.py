"""The steps that script outcomes: `react` and `fake_plugin`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from harness.cluster import wiring_of
from harness.core.errors import ApiError, LostResponse, PluginError
from harness.core.query import Query
from harness.core.script import CountedReactor, outcome_reaction
from harness.core.status import Status
from harness.fakes import FakePlugin
from harness.model.frozen import Json
from harness.model.manifests import Manifest
from harness.scenario import shapes
from harness.scenario.shapes import ACTION_FIELDS, NATURAL, POSITIVE, TEXT, record, short_or
from harness.scenario.stage import Stage

_CODE = {"type": "integer", "minimum": 400, "maximum": 599}
_RAISES = short_or(
    "string",
    TEXT | {"description": "lost-response, or the message of a plugin's error"},
    short_or("object", record("code", code=_CODE, message=TEXT, reason=TEXT, retry_after=NATURAL), _CODE),
)
_REACTOR = {
    "point": shapes.POINT,
    "skip": NATURAL,
    "times": POSITIVE,
    "returns": {"description": "true, false, a score, {unschedulable: why}, or what stands in for a step's result"},
    "raises": _RAISES,
    **ACTION_FIELDS,
}
_REFUSALS = {"unschedulable": Status.unschedulable, "unresolvable": Status.unresolvable}

REACT = record("point", **_REACTOR, optional=shapes.FLAG, delay=shapes.DURATION)
FAKE_PLUGIN = record("name", name=TEXT, weight=POSITIVE, reactors=shapes.list_of(record("point", **_REACTOR)))


def checked(argument: Manifest, folder: Path) -> Any:
    """The argument of either step, once its outcomes are known to make sense."""
    for entry in argument.content.get("reactors", [argument.content]):
        _outcome(entry)
    return argument.content


def react(stage: Stage, spec: Json) -> None:
    stage.cluster.react(**{**spec, **_outcome(spec)})


def fake_plugin(stage: Stage, spec: Json) -> None:
    """Install a fake, or append to the chain of the one that has this name."""
    if spec["name"] not in stage.fakes:
        stage.fakes[spec["name"]] = FakePlugin(spec["name"])
        stage.cluster.install(stage.fakes[spec["name"]], weight=spec.get("weight", 1))
    field_tests = wiring_of(stage.cluster).runtime.log.field_tests
    for entry in spec.get("reactors", ()):
        fields = {key: value for key, value in entry.items() if key in ACTION_FIELDS}
        query = Query(entry["point"], fields, field_tests)
        reactor = CountedReactor(query, outcome_reaction(**_outcome(entry)), entry.get("skip", 0), entry.get("times"))
        stage.fakes[spec["name"]].reaction_chain.append(reactor)


def _outcome(spec: Json) -> dict[str, Any]:
    returns = spec.get("returns")
    raises = spec.get("raises")
    if returns is not None and raises is not None:
        raise ValueError("a reactor either returns or raises, but this has both")
    if isinstance(returns, dict) and len(returns) == 1 and (word := next(iter(returns))) in _REFUSALS:
        returns = _REFUSALS[word](str(returns[word]))
    if isinstance(raises, str) and raises.isdecimal():
        raise ValueError(
            f'raises: "{raises}" would be the message of a plugin\'s error; for an HTTP code, drop the quotes'
        )
    if isinstance(raises, str):
        raises = LostResponse() if raises == "lost-response" else PluginError(raises)
    elif raises is not None:
        raises = ApiError(**raises) if isinstance(raises, dict) else ApiError(raises)
    return {"returns": returns, "raises": raises}
