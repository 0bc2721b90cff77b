"""Replays what a real server answered to edits of objects of every kind. `tests/real/test_kinds.py` records it.

The recording has every real answer. `cases/kinds.differences.yaml` names those that ours departs from, and says how.
"""

import gzip
import json
import warnings
from functools import cache

import pytest
import yaml

from harness import Cluster
from harness.api.kinds import Kinds
from tests.conformance.kind_requests import CASES, RECORDED, SEEDS, answer_to, name_of, sender_for, set_up

DIFFERENCES = yaml.safe_load((CASES / "kinds.differences.yaml").read_text())

pytestmark = pytest.mark.filterwarnings("ignore:.*which later releases of Kubernetes honour")


@cache
def recorded():
    return [json.loads(line) for line in gzip.decompress(RECORDED.read_bytes()).splitlines()]


@pytest.fixture(scope="module")
def send():
    with Cluster(scheduler=False, controllers=False, agents=False, admission={"-ServiceAccount"}) as cluster:
        with warnings.catch_warnings(action="ignore"):
            set_up(sender := sender_for(cluster))
        yield sender


@pytest.mark.parametrize("seed", SEEDS)
def test_edits_get_the_answers_that_the_real_server_gave(send, seed):
    cases = [(case, answer) for case, answer in recorded() if case[0] == seed and name_of(case) not in DIFFERENCES]
    assert cases
    for case, answer in cases:
        assert answer_to(send, *case)[0] == answer, f"{name_of(case)}: {case}"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason))
        for name, reason in DIFFERENCES.items()
    ],
)
def test_an_edit_that_is_known_to_get_another_answer(send, name):
    case, answer = next((case, answer) for case, answer in recorded() if name_of(case) == name)
    assert answer_to(send, *case)[0] == answer


def test_no_recorded_case_is_dropped():
    assert len(recorded()) == 1810


def test_every_built_in_kind_is_compared():
    compared = {(seed["apiVersion"], seed["kind"]) for seed in SEEDS.values()}
    compared.add(("certificates.k8s.io/v1", "CertificateSigningRequest"))  # In test_access.py.
    assert [kind for kind in Kinds() if (kind.api_version, kind.kind) not in compared] == []
