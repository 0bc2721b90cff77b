"""Sends random edits of objects of every kind to a real server and to ours, and compares the answers.

    python -m tests.real.test_kinds --seed 7 --count 20000 [--only 'pod|job'] [--wording]
    python -m tests.real.test_kinds --record --count 1500    # the answers that tests/conformance/test_kinds.py replays

The code, the causes' fields and reasons, and the resulting object must agree. `--wording` adds messages and warnings.
"""

import argparse
import gzip
import json
import random
import re
import time
import warnings
from collections import Counter

from harness import Cluster
from harness.cluster import wiring_of
from tests.conformance.kind_requests import RECORDED, SEEDS, answer_to, name_of, request_for, sender_for, set_up
from tests.real.random_edits import random_edits
from tests.real.realkube import RealKube


def real_sender(kube):
    connection = kube.connect()
    headers = {"Authorization": f"Bearer {kube.token}", "Content-Type": "application/json"}

    def send(method, target, body=None):
        connection.request(method, target, body and json.dumps(body).encode(), headers)
        response = connection.getresponse()
        return response.status, json.loads(response.read()), response.headers.get_all("Warning", [])

    return send


def cases(rng, send, kinds, seeds, count):
    for seed in seeds:
        yield from ((seed, verb, []) for verb in ("create", "create-by-update", "fresh-update", "fresh-delete"))
        yield seed, "fresh-update", [["remove", ["metadata", "resourceVersion"]]]
    weights = [len(json.dumps(SEEDS[seed])) ** 0.8 for seed in seeds]
    for seed in rng.choices(seeds, weights, k=count):
        with_status = ("used-update", "fresh-status", "used-status") if "status" in SEEDS[seed] else ()
        verb = rng.choice(("create",) * 4 + ("fresh-update",) * 2 + with_status)
        body = request_for(send, seed, verb)[2]
        yield (
            seed,
            verb,
            random_edits(rng, kinds.of(body).schema, body, "status" if verb.endswith("status") else "spec"),
        )


def compare(real, seed, count, only=""):
    """Each case, with the real answer and ours."""
    with (
        warnings.catch_warnings(action="ignore"),
        Cluster(scheduler=False, controllers=False, agents=False, admission={"-ServiceAccount"}) as cluster,
    ):
        set_up(ours := sender_for(cluster))
        kinds, seeds = wiring_of(cluster).api.kinds, [name for name in SEEDS if re.match(only, name)]
        for case in cases(random.Random(seed), ours, kinds, seeds, count):
            yield case, answer_to(real, *case), answer_to(ours, *case)


def differences(real, ours, path=""):
    if isinstance(real, dict) and isinstance(ours, dict) and real.get("code") == ours.get("code"):
        return [line for key in real | ours for line in differences(real.get(key), ours.get(key), f"{path}.{key}")]
    if isinstance(real, list) and isinstance(ours, list) and len(real) == len(ours) and path.startswith(".object"):
        return [line for pair in zip(real, ours, strict=True) for line in differences(*pair, f"{path}[]")]
    return [] if real == ours else [f"{path}: real {json.dumps(real)[:300]}, ours {json.dumps(ours)[:300]}"]


def verdict_on(real, ours):
    if real[0] != ours[0]:
        return "different"
    return "same" if real == ours else "other wording"


def test_random_edits_get_the_same_answers():
    with RealKube() as kube:
        set_up(real := real_sender(kube), lambda: time.sleep(3))
        results = list(compare(real, seed=0, count=1500))
    different = [(case, differences(theirs[0], ours[0])) for case, theirs, ours in results if theirs[0] != ours[0]]
    # About one in a hundred differs, in the corners that "Limits" in docs/kinds.md describes.
    assert len(different) <= len(results) // 50, different


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--only", default="", help="a pattern for the names of the seeds in kinds.yaml")
    parser.add_argument("--wording", action="store_true")
    parser.add_argument("--record", action="store_true", help="keep every real answer, whether or not ours agrees")
    options = parser.parse_args()
    tally = Counter()
    lines = []
    with RealKube() as kube:
        set_up(real := real_sender(kube), lambda: time.sleep(3))
        for case, theirs, ours in compare(real, options.seed, options.count, options.only):
            verdict = verdict_on(theirs, ours)
            tally[verdict] += 1
            lines.append(json.dumps([case, theirs[0]]) + "\n")
            if verdict == "different" or (options.wording and verdict != "same"):
                print(
                    f"{name_of(case)}: {json.dumps(case)}",
                    *differences(theirs[0], ours[0]),
                    f"real: {theirs[1]}",
                    f"ours: {ours[1]}",
                    sep="\n  ",
                )
    print(dict(tally))
    if options.record:
        RECORDED.write_bytes(gzip.compress("".join(sorted(lines)).encode(), mtime=0))


if __name__ == "__main__":
    main()
