"""Plays a sequence against a cluster of the harness that has no components."""

from pathlib import Path

from harness import Cluster
from harness.transport.rest.messages import Request
from tests.conformance.sequences.player import Player
from tests.conformance.sequences.steps import sequence
from tests.conformance.sequences.themes import WIDGET_DEFINITION

RECORDED = Path(__file__).parents[1] / "cases" / "api_sequences.jsonl.gz"


def play_on_harness(seed):
    played = sequence(seed)
    with Cluster(scheduler=False, controllers=False, agents=False, admission={"-ServiceAccount"}) as cluster:
        cluster.apply(WIDGET_DEFINITION)

        def respond(method, path, body=None, content_type=""):
            headers = {"User-Agent": "sequences", "Content-Type": content_type}
            return cluster._wiring.gateway.handle(Request.of(method, path, headers, body))

        def send(*request):
            response = respond(*request)
            return response.code, [value for name, value in response.headers if name == "Warning"], response.body

        player = Player(send, f"sequence-{seed}")
        answers = player.play(played)
        stream = respond("GET", player.watch_path(played)).stream
        stream.finish()
        return [*answers, player.events(b"".join(iter(stream.read, b"")).splitlines())]
