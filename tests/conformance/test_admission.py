"""Replays what a real server allowed and refused. `tests/real/record_admission.py` records it.

The recordings have every real answer. `cases/admission.differences.yaml` names those that ours departs from.
"""

import json

import pytest
import yaml

from harness import Cluster
from harness.api import cel
from tests.conformance.admission import cases
from tests.conformance.admission.answers import asker, comparable, play_on_harness
from tests.conformance.admission.rules import expression_outcome

pytestmark = pytest.mark.filterwarnings("ignore:the user .* names no ServiceAccount")

RECORDED = {
    f"{prefix}{name}": case
    for prefix, path in (("", cases.RANDOM), ("written-", cases.WRITTEN), ("edge-", cases.POD_EDGES))
    for name, case in cases.read_recording(path).items()
}
OUTCOMES = json.loads(cases.OUTCOMES.read_text())
DIFFERENCES = yaml.safe_load((cases.CASES / "admission.differences.yaml").read_text(encoding="utf-8"))
REASONS = {name: reason for reason, names in DIFFERENCES.items() for name in names}


def marked(name):
    if name in REASONS:
        failures = (AssertionError, cel.CannotEvaluate)
        return pytest.param(name, marks=pytest.mark.xfail(strict=True, reason=REASONS[name], raises=failures))
    return name


@pytest.mark.parametrize("name", [marked(name) for name in RECORDED])
def test_a_case_gets_the_answers_that_the_real_server_gave(name):
    assert comparable(play_on_harness(RECORDED[name])) == comparable(RECORDED[name]["answers"])


@pytest.fixture(scope="module")
def ask():
    with Cluster(scheduler=False, controllers=False, agents=False) as cluster:
        yield asker(cluster)


@pytest.mark.parametrize("expression", [marked(expression) for expression in OUTCOMES])
def test_an_expression_has_the_outcome_that_it_had_on_the_real_server(ask, expression):
    assert expression_outcome(ask, expression) == OUTCOMES[expression]
    if OUTCOMES[expression] == "true":  # A default passes, too, if its rule can't be evaluated.
        assert cel.compile_expression(expression, {}).evaluate(cel.Variables({})) is True


def test_what_is_written_is_what_was_recorded():
    recorded = [[case["setup"], case["probes"]] for case in cases.read_recording(cases.WRITTEN).values()]
    assert recorded == [[case["setup"], case["probes"]] for case in cases.written_cases()]
    assert list(OUTCOMES) == cases.expressions()


def test_every_known_difference_names_a_case():
    assert REASONS.keys() <= RECORDED.keys() | OUTCOMES.keys()
