"""The differential test of `api_sequences`, on three sequences of each theme."""

from tests.conformance.sequences.themes import THEMES
from tests.real.api_sequences import Reference, compare
from tests.real.realkube import RealKube


def test_random_sequences_get_the_real_servers_answers():
    seeds = range(3 * len(THEMES))
    with RealKube() as kube:
        _, different = compare(Reference(kube), seeds, show=10)
    assert different == []
