"""Random request sequences get the answers and watch events that were recorded from kube-apiserver.

After a change to how sequences are made, record them again: `python -m tests.real.api_sequences --record`.
"""

import gzip
import json

import pytest

from tests.conformance.sequences.in_process import RECORDED, play_on_harness
from tests.conformance.sequences.player import first_difference
from tests.conformance.sequences.steps import sequence

ANSWERS = {row["seed"]: row["answers"] for row in map(json.loads, gzip.decompress(RECORDED.read_bytes()).splitlines())}


@pytest.mark.parametrize("seed", ANSWERS, ids=lambda seed: f"{seed}-{sequence(seed).theme}")
def test_a_sequence_is_answered_as_the_real_server_did(seed):
    assert first_difference(sequence(seed), ANSWERS[seed], play_on_harness(seed)) is None
