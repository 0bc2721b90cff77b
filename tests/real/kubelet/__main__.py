"""Records what a real kubelet makes of generated pods, or of the stories."""

import argparse
import gzip
import json
import random
import signal
import time

from tests.conformance.kubelet import stories
from tests.conformance.kubelet.answers import LOOK_AT, NODE, STEP_AT, answer_of, differences, node_answer
from tests.conformance.kubelet.generated import generate
from tests.real.isolation import isolate
from tests.real.kubelet.realkubelet import RealKubelet
from tests.real.kubelet.runtime import Script
from tests.real.realkube import RealKube

BATCH = 40
"""Pods that run side by side. A busy machine needs fewer."""
BASE = "/api/v1/namespaces/default"
STRATEGIC = "application/strategic-merge-patch+json"
# By default a kubelet may leave a status as it is for a minute. The answer is the one at which it comes to rest.
HASTY = {"syncFrequency": "2s"}


def play(cases, config, *, warm_up=0):
    """The answer to each case. They run side by side on one node."""
    with RealKube() as kube, RealKubelet(kube, NODE, config) as node:
        time.sleep(warm_up)
        for case in cases:
            node.runtime.images.update({image: Script(**script) for image, script in case["images"].items()})
            for obj in case["objects"]:
                code, body = kube.request("POST", f"{BASE}/{obj['kind'].lower()}s", obj)
                assert code == 201, body
        began = time.monotonic()
        time.sleep(STEP_AT)
        for case in cases:
            take_step(kube, case)
        if any(case["step"] == "restart" for case in cases):
            node.stop()
            node.start()
        time.sleep(began + LOOK_AT - time.monotonic())
        assert node.is_running, f"the kubelet exited:\n{node.log.read_text()[-3000:]}"
        pods = {pod["metadata"]["name"]: pod for pod in kube.request("GET", f"{BASE}/pods")[1]["items"]}
        events = kube.request("GET", f"{BASE}/events")[1]["items"]
        own = kube.request("GET", f"/api/v1/nodes/{NODE}")[1]
        return [
            answer_of(case, pods[case["name"]], events) if case["objects"] else node_answer(own, events)
            for case in cases
        ]


def take_step(kube, case):
    pod = f"{BASE}/pods/{case['name']}"
    match case["step"]:
        case "delete":
            code, body = kube.request("DELETE", pod)
        case "cordon":
            code, body = kube.request("PATCH", f"/api/v1/nodes/{NODE}", {"spec": {"unschedulable": True}}, STRATEGIC)
        case {"subresource": subresource, "patch": patch}:
            code, body = kube.request("PATCH", f"{pod}/{subresource}", patch, STRATEGIC)
        case _:
            return
    assert code == 200, body


def record(batch, config, **options):
    """Each case is played twice. One whose two answers differ shows a race, and not a rule."""
    for case, first, second in zip(batch, play(batch, config, **options), play(batch, config, **options), strict=True):
        if races := [place for place, _, _ in differences(first, second)]:
            print(f"{case['name']} is left out, as the kubelet differs from itself in {', '.join(races)}", flush=True)
        else:
            yield {**case, "answer": first}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["pods", "stories"])
    parser.add_argument("path")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=120)
    parser.add_argument("--batch", type=int, default=BATCH)
    options = parser.parse_args()
    isolate()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the real programs are stopped too.
    if options.what == "pods":
        rng = random.Random(options.seed)
        cases = [generate(f"pod-{index}", rng) for index in range(options.count)]
        starts = range(0, len(cases), options.batch)
        kept = [case for start in starts for case in record(cases[start : start + options.batch], HASTY)]
    else:
        # Each sync of a pod also runs its readiness probes, so these have the usual frequency.
        # A kubelet that is younger than a probe's period puts the first probe off by a random time.
        kept = [*record(stories.PROBED, {}, warm_up=stories.LONGEST_PERIOD)]
        kept += [*record(stories.STORIES, HASTY), *record(stories.RESTARTS, HASTY)]
    with gzip.open(options.path, "wt") as file:
        file.writelines(json.dumps(case) + "\n" for case in kept)
    print(f"kept {len(kept)}")


if __name__ == "__main__":
    main()
