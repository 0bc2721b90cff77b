"""Random request sequences get the answers and watch events that were recorded from kube-apiserver.

After a change to how sequences are made, record them again: `python -m tests.real.api_sequences --record`.
That keeps every real answer, so a sequence that ours departs from needs a line in `DIFFERENCES`.
"""

import gzip
import json

import pytest

from tests.conformance.sequences.in_process import RECORDED, play_on_harness
from tests.conformance.sequences.player import first_difference
from tests.conformance.sequences.steps import sequence

ANSWERS = {row["seed"]: row["answers"] for row in map(json.loads, gzip.decompress(RECORDED.read_bytes()).splitlines())}
DIFFERENCES = {}
"""By seed, how the harness is known to differ."""


def with_marks(seed):
    if seed not in DIFFERENCES:
        return seed
    return pytest.param(seed, marks=pytest.mark.xfail(strict=True, raises=AssertionError, reason=DIFFERENCES[seed]))


def test_no_recorded_sequence_is_dropped():
    assert list(ANSWERS) == list(range(66))


@pytest.mark.parametrize(
    "seed", [with_marks(seed) for seed in ANSWERS], ids=lambda seed: f"{seed}-{sequence(seed).theme}"
)
def test_a_sequence_is_answered_as_the_real_server_did(seed):
    assert first_difference(sequence(seed), ANSWERS[seed], play_on_harness(seed)) is None
