"""Record what the real kube-scheduler does over many steps: queueing, preemption, and volumes that wait for a pod.

    python -m tests.real.scheduler.record_stories --seed 1 --out tests/conformance/cases/scheduler_stories.jsonl.gz

Each story is told twice, and is kept up to the first step at which the two runs differ: from there on it was a race.
"""

import argparse
import gzip
import json
import random
import signal
import time
from itertools import takewhile
from pathlib import Path

from harness import make
from tests.conformance.scheduler_stories import WATCHED, changes, view
from tests.real.realkube import RealKube
from tests.real.scheduler import pod_stories, volume_stories
from tests.real.scheduler.record_cases import APISERVER_FLAGS, address, collection

QUIET_SECONDS, LONGEST_SECONDS = 0.4, 30
FAMILIES = {
    "crowd": pod_stories.crowd,
    "churn": pod_stories.churn,
    "preemption": pod_stories.preemption,
    "first-consumer": volume_stories.first_consumer,
    "attach-limits": volume_stories.attach_limits,
    "bad-claims": volume_stories.bad_claims,
}


class Stage:
    """A story's hands. `state` is the view after the latest step, so a story can act on what has happened."""

    def __init__(self, kube):
        self.kube = kube
        self.objects = {}
        self.steps = []
        self.state = {}

    def create(self, *objects, until=None):
        for obj in objects:
            self._call("POST", collection(obj), obj)
            self.objects[obj["kind"], obj["metadata"]["name"]] = obj
        self._finish(["create", objects], until)

    def create_at_once(self, *pods):
        """The scheduler finds them all in its queue."""
        self.kube.stop("kube-scheduler")
        for pod in pods:
            self._call("POST", collection(pod), pod)
            self.objects["Pod", pod["metadata"]["name"]] = pod
        self.kube.start_scheduler(pod_stories.NO_TIES)
        self._await(lambda state: all(state[f"Pod/{pod['metadata']['name']}"] for pod in pods))
        self._finish(["create", pods], None)

    def patch(self, kind, name, patch, until=None, patience=0):
        path = address(self.objects[kind, name]) + "/status" * ("status" in patch)
        self._call("PATCH", path, patch, "application/merge-patch+json")
        time.sleep(patience)
        self._finish(["patch", kind, name, patch], until)

    def delete(self, kind, name, until=None):
        self._call("DELETE", f"{address(self.objects.pop((kind, name)))}?gracePeriodSeconds=0")
        self._finish(["delete", kind, name], until)

    def clear(self):
        for path in dict.fromkeys(map(collection, self.objects.values())):
            self._call("DELETE", f"{path}?gracePeriodSeconds=0")

    def _finish(self, step, until):
        """Wait until `until(state)` holds, or else until nothing has changed for a while."""
        state = self._await(until) if until else self._at_rest()
        self.steps.append(json.loads(json.dumps([step, changes(self.state, state)])))
        self.state = state

    def _await(self, condition):
        deadline = time.monotonic() + LONGEST_SECONDS
        while not condition(state := self._look()):
            assert time.monotonic() < deadline, f"still waiting at {state}"
            time.sleep(0.02)
        return state

    def _at_rest(self):
        before, state = None, self._look()
        while state != before:
            time.sleep(QUIET_SECONDS)
            before, state = state, self._look()
        return state

    def _look(self):
        lists = {kind: self._call("GET", f"/api/v1/{kind.lower()}s")["items"] for kind in WATCHED}
        return view({**item, "kind": kind} for kind, items in lists.items() for item in items)

    def _call(self, method, path, body=None, content_type="application/json"):
        status, answer = self.kube.request(method, path, body, content_type)
        assert status < 300, f"{method} {path}: {answer}"
        return answer


def tell(kube, family, seed):
    stage = Stage(kube)
    kube.start_scheduler(pod_stories.NO_TIES)
    try:
        pod_stories.probe(stage, make.pod("is-anybody-there"))
        FAMILIES[family](stage, random.Random(seed))
    finally:
        kube.stop("kube-scheduler")
        stage.clear()
    return stage.steps


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=8, help="stories of each family")
    parser.add_argument("--family", action="append", choices=FAMILIES)
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with RealKube(apiserver_flags=APISERVER_FLAGS) as kube, gzip.open(options.out, "wt") as out:
        for index in range(options.count):
            for family in options.family or FAMILIES:
                first, second = (tell(kube, family, f"{options.seed}/{family}/{index}") for _ in range(2))
                steps = [one for one, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))]
                story = {"id": f"{family}-{index}", "config": pod_stories.NO_TIES, "steps": steps}
                print(json.dumps(story, separators=(",", ":")), file=out, flush=True)
                print(f"{story['id']}: {len(steps)} of {len(first)} steps", flush=True)


if __name__ == "__main__":
    main()
