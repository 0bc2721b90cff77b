"""The answers over HTTPS are those that were recorded from kube-apiserver."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from harness import Cluster
from tests.conformance.check_api.cases import load_cases
from tests.conformance.check_api.commands import check_case
from tests.conformance.check_api.connection import Server

CASES = Path(__file__).parent / "cases" / "api.yaml"
ANSWERS = json.loads(CASES.with_suffix(".answers.json").read_text())["cases"]


@pytest.fixture(scope="module")
def served():
    with closing(Cluster(scheduler=False, controllers=False, agents=False, admission={"-ServiceAccount"})) as cluster:
        yield cluster.serve()


@pytest.mark.parametrize("case", load_cases(CASES), ids=lambda case: case.name)
def test_the_server_answers_as_the_real_one_did(served, case):
    recorded = ANSWERS[case.name]
    assert recorded["digest"] == case.digest, "the case changed since its answers were recorded"
    assert check_case(Server(served.kubeconfig), case, recorded["steps"]) == []
