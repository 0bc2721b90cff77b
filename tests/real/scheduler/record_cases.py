"""Record what the real kube-scheduler decides on generated cases.

    export REALKUBE_BIN=DIR/bin        # see realkube.py
    python -m tests.real.scheduler.record_cases --seed 1 --count 504 --out scheduler.jsonl.gz

Every answer comes from a scheduler that is started after the case is stored, and the API server runs without its
watch cache, so the scheduler cannot decide on stale state. Each case is put to two such schedulers; a case on which
they differ is reported and left out. The same seed gives the same problems, with new uids and timestamps.

`python -m tests.conformance.scheduler_replay FILE` replays them.
"""

from __future__ import annotations

import argparse
import copy
import gzip
import json
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.real.realkube import RealKube
from tests.real.scheduler.cases import draft
from tests.real.scheduler.cases.drafts import Draft, Json, fixtures, name_of

APISERVER_FLAGS = [
    "--watch-cache=false",
    "--enable-priority-and-fairness=false",
    "--disable-admission-plugins=StorageObjectInUseProtection",  # no controller runs to remove its finalizers
]
SCHEDULER_FLAGS = ["-v=10", "--logging-format=json"]
DECISION_TIMEOUT_S = 60


class CaseError(Exception):
    """The server refused the case, or the scheduler gave no usable answer."""


def collection(obj: Json) -> str:
    root = "/api/v1" if obj["apiVersion"] == "v1" else f"/apis/{obj['apiVersion']}"
    namespace = obj["metadata"].get("namespace")
    kind = obj["kind"].lower()
    plural = f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}es" if kind.endswith("s") else f"{kind}s"
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


def address(obj: Json) -> str:
    return f"{collection(obj)}/{name_of(obj)}"


def stripped(obj: Json) -> Json:
    metadata = {key: value for key, value in obj["metadata"].items() if key not in ("managedFields", "resourceVersion")}
    return obj | {"metadata": metadata}


class Recorder:
    def __init__(self, kube: RealKube) -> None:
        self.kube = kube
        self.touched: set[str] = set()
        self.fixtures = [
            self.call("GET", address(obj)) if name_of(obj) == "default" else self.call("POST", collection(obj), obj)
            for obj in fixtures()
        ]
        time.sleep(1)  # admission reads priority classes from an informer

    def call(self, method: str, path: str, body: Any = None) -> Json:
        status, answer = self.kube.request(method, path, body)
        if status >= 300:
            raise CaseError(f"{method} {path}: {status} {answer['message']}")
        return answer

    def create(self, obj: Json) -> Json:
        self.touched.add(collection(obj))
        stored = self.call("POST", collection(obj), obj)
        if "status" in obj and obj["kind"] != "Node":  # only a node keeps the status it is created with
            stored["status"] |= obj["status"]
            stored = self.call("PUT", f"{address(obj)}/status", stored)
        return stripped(stored)

    def clear(self) -> None:
        while self.touched:
            self.call("DELETE", f"{self.touched.pop()}?gracePeriodSeconds=0&propagationPolicy=Background")

    def set_up(self, case: Draft) -> list[Json]:
        stored = [self.create(obj) for obj in (*case.nodes, *case.others)]
        for pod in case.pods:
            created = self.create(pod)
            if name_of(pod) in case.terminating and "status" not in pod:
                created = stripped(self.call("DELETE", address(pod)))
            stored.append(created)
        return stored

    def record(self, case: Draft) -> Json | None:
        """The case with its answer, or None if two schedulers disagree on it."""
        try:
            objects = self.set_up(case)
            probe = copy.deepcopy(case.probe)
            for reference in probe["metadata"].get("ownerReferences", ()):
                reference["uid"] = next(obj["metadata"]["uid"] for obj in objects if obj["kind"] == reference["kind"])
            pod = self.create(probe)
            expect = self.decide(case.config, probe)
            if expect["victims"]:
                self.clear()
                self.set_up(case)
            else:
                self.call("DELETE", f"{address(probe)}?gracePeriodSeconds=0")
            self.create(probe)
            if self.decide(case.config, probe) != expect:
                return None
        finally:
            self.clear()
        specs = [obj["spec"] for obj in (*objects, pod) if obj["kind"] == "Pod"]
        used = {spec.get(field) for spec in specs for field in ("priorityClassName", "runtimeClassName")}
        shared = [stripped(obj) for obj in self.fixtures if obj["kind"] == "Namespace" or name_of(obj) in used]
        return {"family": case.family, "config": case.config, "objects": shared + objects, "pod": pod, "expect": expect}

    def decide(self, config: Json | None, probe: Json) -> Json:
        self.kube.start_scheduler(config or {}, SCHEDULER_FLAGS)
        try:
            expect = self.read_decision()
            self.confirm(expect, probe)
        finally:
            self.kube.stop("kube-scheduler")
        return expect

    def read_decision(self) -> Json:
        """Follows the log until the first scheduling attempt, and any preemption that it starts, is over."""
        scores: dict[str, dict[str, int]] = {}
        totals: dict[str, int] = {}
        expect: Json = {
            "feasible": [],
            "scores": scores,
            "best": [],
            "message": None,
            "nominated_node": None,
            "victims": [],
        }
        preempted = False
        for entry in self.follow_log():
            match entry["msg"]:
                case "Plugin scored node for pod":
                    scores.setdefault(entry["node"], {})[entry["plugin"]] = entry["score"]
                case "Calculated node's final score for pod":
                    scores.setdefault(entry["node"], {})
                    totals[entry["node"]] = entry["score"]
                case "Successfully bound pod to node":
                    totals = totals or {entry["node"]: 0}  # a lone feasible node is not scored
                    if len(totals) != entry["feasibleNodes"]:
                        raise CaseError("the log does not name every feasible node")
                    expect["feasible"] = sorted(totals)
                    expect["best"] = sorted(node for node in totals if totals[node] == max(totals.values()))
                    break
                case "the target node for the preemption is determined":
                    expect["nominated_node"] = entry["node"]
                case "Preemptor Pod preempted victim Pod":
                    expect["victims"].append("{namespace}/{name}".format(**entry["victim"]))
                case "Async Preemption finished completely":
                    preempted = True
                case "Unable to schedule pod; no fit; waiting":
                    expect["message"] = expect["message"] or entry["err"]
                case "Error scheduling pod; retrying":
                    raise CaseError(f"scheduler error: {entry['err']}")
            if expect["message"] and (preempted or not expect["nominated_node"]):
                break
        expect["victims"].sort()
        return expect

    def confirm(self, expect: Json, probe: Json) -> None:
        """Checks what the log said against what the scheduler wrote to the probe."""
        deadline = time.monotonic() + DECISION_TIMEOUT_S
        while not (pod := self.call("GET", address(probe)))["status"].get("conditions"):
            if time.monotonic() > deadline:
                raise CaseError("the probe got no PodScheduled condition")
            time.sleep(0.005)
        written = (pod["status"]["conditions"][0].get("message"), pod["status"].get("nominatedNodeName"))
        if written != (expect["message"], expect["nominated_node"]):
            raise CaseError(f"the log and the pod's status differ: {written}")
        if pod["spec"].get("nodeName") not in (expect["best"] or [None]):
            raise CaseError("the pod is not on a best node")

    def follow_log(self) -> Iterator[Json]:
        deadline = time.monotonic() + DECISION_TIMEOUT_S
        path = self.kube.log("kube-scheduler")
        with path.open("rb") as log:
            line = b""
            while time.monotonic() < deadline:
                line += log.readline()
                if line.endswith(b"\n"):
                    if line.startswith(b"{"):
                        yield json.loads(line)
                    line = b""
                elif self.kube.processes["kube-scheduler"].poll() is not None:
                    raise CaseError(f"the scheduler exited: {path.read_text()[-400:]}")
                else:
                    time.sleep(0.01)
        raise CaseError(f"no decision in {DECISION_TIMEOUT_S} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, required=True, help="how many cases to generate")
    parser.add_argument("--out", type=Path, required=True, help="a .jsonl.gz file; complete even after an interrupt")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    tally: Counter[str] = Counter(recorded=0, unstable=0, failed=0)
    with RealKube(apiserver_flags=APISERVER_FLAGS) as kube, gzip.open(options.out, "wt") as out:
        recorder = Recorder(kube)
        for index in range(options.count):
            problem = draft(options.seed, index)
            case_id = f"{problem.family}-{index:04}"
            try:
                case = recorder.record(problem)
            except CaseError as error:
                tally["failed"] += 1
                print(f"{case_id}: {error}", file=sys.stderr)
                continue
            if case is None:
                tally["unstable"] += 1
                print(f"{case_id}: two runs differ", file=sys.stderr)
                continue
            tally["recorded"] += 1
            print(json.dumps({"id": case_id, **case}, separators=(",", ":")), file=out, flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in tally.items()))


if __name__ == "__main__":
    main()
