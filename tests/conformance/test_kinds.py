"""Replays what a real server answered to edits of objects of every kind. `tests/real/test_kinds.py` records it."""

import gzip
import json
import warnings
from functools import cache

import pytest

from harness import Cluster
from harness.api.kinds import Kinds
from tests.conformance.kind_requests import RECORDED, SEEDS, answer_to, sender_for, set_up


@cache
def recorded():
    return [json.loads(line) for line in gzip.decompress(RECORDED.read_bytes()).splitlines()]


@pytest.fixture(scope="module")
def send():
    with Cluster(scheduler=False, controllers=False, agents=False) as cluster:
        with warnings.catch_warnings(action="ignore"):
            set_up(sender := sender_for(cluster))
        yield sender


@pytest.mark.parametrize("seed", SEEDS)
def test_edits_get_the_answers_that_the_real_server_gave(send, seed):
    cases = [(case, answer) for case, answer in recorded() if case[0] == seed]
    assert cases
    for case, answer in cases:
        assert answer_to(send, *case)[0] == answer, case


def test_every_built_in_kind_is_compared():
    compared = {(seed["apiVersion"], seed["kind"]) for seed in SEEDS.values()}
    assert [kind for kind in Kinds() if (kind.api_version, kind.kind) not in compared] == []
