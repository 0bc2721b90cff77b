"""Replays how a real server called webhooks on loopback. `tests/real/record_webhooks.py` records it."""

import pytest

from harness import Cluster
from tests.conformance.admission.answers import asker
from tests.conformance.admission.cases import WEBHOOKS, read_recording
from tests.conformance.admission.webhooks import ScriptedServer, play_webhook_case

RECORDED = read_recording(WEBHOOKS)


@pytest.fixture(scope="module")
def server():
    with ScriptedServer() as server:
        yield server


@pytest.mark.parametrize("name", RECORDED)
def test_webhooks_get_the_reviews_and_clients_the_answers_that_the_real_server_gave(server, name):
    with Cluster(scheduler=False, controllers=False, agents=False) as cluster:
        assert play_webhook_case(server, asker(cluster), RECORDED[name]) == RECORDED[name]["answers"]
