"""Send random request sequences to kube-apiserver and to the harness, and compare every answer and watch event.

python -m tests.real.api_sequences --seeds 0:500
python -m tests.real.api_sequences --seeds 0:66 --record    # what tests/conformance replays
"""

import argparse
import gzip
import json
import sys
import time
from collections import Counter
from contextlib import closing, suppress

from tests.conformance.sequences.in_process import RECORDED, play_on_harness
from tests.conformance.sequences.player import Player, first_difference
from tests.conformance.sequences.steps import sequence
from tests.conformance.sequences.themes import GROUP, WIDGET_DEFINITION
from tests.real.realkube import RealKube

ATTEMPTS = 3


class Reference:
    def __init__(self, kube):
        self._kube = kube
        self._connection = kube.connect()
        self._headers = {"Authorization": f"Bearer {kube.token}", "User-Agent": "sequences"}
        kube.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", WIDGET_DEFINITION)
        while kube.request("GET", f"/apis/{GROUP}/v1/widgets")[0] != 200:
            time.sleep(0.1)

    def send(self, method, path, body, content_type):
        self._connection.request(method, path, body, {**self._headers, "Content-Type": content_type})
        response = self._connection.getresponse()
        return response.status, response.headers.get_all("Warning", []), response.read()

    def play(self, seed):
        played, player = sequence(seed), Player(self.send, f"sequence-{time.time_ns()}")
        answers = player.play(played)
        with closing(self._kube.connect()) as connection:
            # Whatever the watch has to replay comes at once. Only its end has to be waited for.
            connection.request("GET", player.watch_path(played), headers=self._headers)
            response, lines = connection.getresponse(), []
            connection.sock.settimeout(0.3)
            with suppress(TimeoutError):
                lines.extend(iter(response.readline, b""))
        return [*answers, player.events(lines)]


def compare(reference, seeds, show):
    """The real answers to every sequence, by seed, and the seeds on which the harness answers otherwise."""
    answers = {}
    different = []
    for seed in seeds:
        actual = play_on_harness(seed)
        # Whether a write that changes only a time in managedFields is stored depends on the second in which it comes.
        for _ in range(ATTEMPTS):
            expected = reference.play(seed)
            if (difference := first_difference(sequence(seed), expected, actual)) is None:
                break
        answers[seed] = expected
        if difference is not None:
            different.append(seed)
            if len(different) <= show:
                print(f"seed {seed}: {difference}\n", flush=True)
    themes = Counter(sequence(seed).theme for seed in different)
    print(f"{len(seeds) - len(different)}/{len(seeds)} sequences agree", dict(themes) or "")
    return answers, different


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", default="0:66", metavar="FIRST:END")
    parser.add_argument("--show", type=int, default=10, help="how many differences to describe")
    parser.add_argument("--record", action="store_true", help="keep every real answer, whether or not ours agrees")
    options = parser.parse_args()
    seeds = range(*map(int, options.seeds.split(":")))
    with RealKube() as kube:
        answers, different = compare(Reference(kube), seeds, options.show)
    if options.record:
        lines = [json.dumps({"seed": seed, "answers": answers[seed]}) + "\n" for seed in seeds]
        RECORDED.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
