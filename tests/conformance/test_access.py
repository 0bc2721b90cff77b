"""Replays conversations about identity and access, and compares each answer with a real control plane's.

`python -m tests.real.record_access` records them.
"""

import gzip
import json
from functools import cache

import pytest

from harness import Cluster
from tests.conformance.access import CONVERSATIONS, RECORDING
from tests.conformance.access.session import Session

pytestmark = pytest.mark.filterwarnings("ignore:the user .* names no ServiceAccount")

REAL = json.loads(gzip.decompress(RECORDING.read_bytes()))
PLAIN_TEXT = "the code is the same, but a real server answers in plain text, and not with a Status"
MANAGED_FIELDS = "the message of a real server also quotes the review's managedFields"
DIFFERENCES = {
    ("refusals", 4): PLAIN_TEXT,
    ("impersonation", 8): PLAIN_TEXT,
    ("access_reviews", 20): MANAGED_FIELDS,
    ("access_reviews", 21): MANAGED_FIELDS,
    ("access_reviews", 26): MANAGED_FIELDS,
}
BY_NAME = {conversation.__name__: conversation for conversation in CONVERSATIONS}


@cache
def our_answers(name):
    with Cluster() as cluster:
        server = cluster.serve()
        session = Session(server.port, server.certificate_authority, server.token, cluster.settle)
        BY_NAME[name](session)
    return session.answers


@pytest.mark.parametrize("name", BY_NAME)
def test_the_answers_are_the_real_ones(name):
    for index, (ours, real) in enumerate(zip(our_answers(name), REAL[name], strict=True)):
        assert ours["code"] == real["code"], real["request"]
        if (name, index) not in DIFFERENCES:
            assert ours == real, f"answer {index}"


@pytest.mark.parametrize(
    ("name", "index"),
    [pytest.param(*case, marks=pytest.mark.xfail(reason=why, strict=True)) for case, why in DIFFERENCES.items()],
)
def test_a_known_difference(name, index):
    assert our_answers(name)[index] == REAL[name][index]
