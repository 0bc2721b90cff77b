"""A pod's `resize` and `ephemeralcontainers` are answered as kube-apiserver answered them."""

import json
from pathlib import Path

import pytest

from tests.conformance.check_api.cases import load_cases
from tests.conformance.check_api.commands import check_case
from tests.conformance.check_api.connection import Server
from tests.conformance.test_api import served  # noqa: F401 - a fixture

CASES = Path(__file__).parent / "cases" / "pod_subresources.yaml"
ANSWERS = json.loads(CASES.with_suffix(".answers.json").read_text())["cases"]


@pytest.mark.parametrize("case", load_cases(CASES), ids=lambda case: case.name)
def test_a_write_is_answered_as_the_real_server_did(served, case):  # noqa: F811
    recorded = ANSWERS[case.name]
    assert recorded["digest"] == case.digest, "the case changed since its answers were recorded"
    assert check_case(Server(served.kubeconfig), case, recorded["steps"]) == []
