"""Record what kube-controller-manager does in each scenario, for tests/conformance/test_controllers.py.

    python -m tests.real.record_controllers

All scenarios run at once, each in its namespace, one stage at a time. It takes about five minutes.
"""

import gzip
import json
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from harness import ApiError, make
from harness.core.clock import format_time
from tests.conformance.controllers.manifests import SETTING
from tests.conformance.controllers.scenarios import SCENARIOS
from tests.conformance.controllers.snapshot import PATHS, reported, snapshot
from tests.conformance.controllers.steps import Side, run_kubelet
from tests.real.realkube import RealKube

ANSWERS = Path(__file__).parents[1] / "conformance/cases/controllers.json.gz"
QUIET_SECONDS = 18
"""Longer than a Job's first backoff, and than the volume controller's period."""
POD_GC_STAGE, POD_GC_SECONDS = 1, 85
# With no kubelet to renew leases, every node would turn NotReady.
CONTROLLER_FLAGS = ("--controllers=*,-node-lifecycle-controller",)


class RealBackend:
    def __init__(self, kube):
        self.kube = kube

    def create(self, manifest):
        self._request("POST", manifest["kind"], manifest["metadata"].get("namespace"), "", manifest)

    def patch(self, kind, name, namespace, changes):
        tail = f"/{name}/status" if "status" in changes else f"/{name}"
        self._request("PATCH", kind, namespace, tail, changes, "application/merge-patch+json")

    def delete(self, kind, name, namespace, propagation, grace_period=None):
        options = {"propagationPolicy": propagation, "gracePeriodSeconds": grace_period}
        self._request("DELETE", kind, namespace, f"/{name}", options)

    def list(self, kind, namespace=None):
        found = self._request("GET", kind, namespace, "")
        return [{**item, "apiVersion": found["apiVersion"], "kind": kind} for item in found["items"]]

    def _request(self, method, kind, namespace, tail, *body):
        path = PATHS[kind].format(f"namespaces/{namespace}/" if namespace else "")
        code, answer = self.kube.request(method, path + tail, *body)
        if code >= 400:
            raise ApiError(code, answer["message"] if isinstance(answer, dict) else answer)
        return answer


def now():
    return format_time(datetime.now(UTC))


def rest(backend, at_least=0, quiet=QUIET_SECONDS):
    """Play the kubelet until nothing has changed for a while. Returns all objects by kind."""
    start = changed = time.monotonic()
    versions = None
    while True:
        objects = {kind: backend.list(kind) for kind in PATHS}
        for pod in objects["Pod"]:
            with suppress(ApiError):  # It has gone, or changed since the list; the next round sees to it.
                run_kubelet(backend, [pod], now())
        latest = [obj["metadata"]["resourceVersion"] for found in objects.values() for obj in found]
        if latest != versions:
            versions, changed = latest, time.monotonic()
        elif time.monotonic() > max(changed + quiet, start + at_least):
            return objects
        time.sleep(0.5)


def record(kube):
    backend, start = RealBackend(kube), now()
    for manifest in [*SETTING, *map(make.namespace, SCENARIOS)]:
        backend.create(manifest)
    kube.start_controllers(CONTROLLER_FLAGS)  # Only now, so that its first discovery finds the custom kind.
    while len(backend.list("ServiceAccount")) < len(SCENARIOS):
        time.sleep(0.5)
    rest(backend, quiet=5)
    answers = {name: [] for name in SCENARIOS}
    for stage in range(max(map(len, SCENARIOS.values()))):
        sides = {name: Side(backend, name) for name, stages in SCENARIOS.items() if stage < len(stages)}
        for name, side in sides.items():
            for step in SCENARIOS[name][stage]:
                step(side)
        objects = rest(backend, POD_GC_SECONDS if stage == POD_GC_STAGE else 0)
        for name, side in sides.items():
            events = kube.request("GET", f"/api/v1/namespaces/{name}/events")[1]["items"]
            answer = {"objects": snapshot(objects, name), "events": reported(events), "refusals": side.refusals}
            answers[name].append(answer)
        print(f"stage {stage}: {len(sides)} scenarios at rest", flush=True)
    dump = [obj for found in objects.values() for obj in found if obj["kind"] != "ConfigMap" or _is_a_scenarios(obj)]
    for obj in dump:
        obj["metadata"].pop("managedFields", None)
    return {"start": start, "end": now(), "answers": answers, "dump": dump}


def _is_a_scenarios(config_map):
    """The others hold the certificates of the recording's own server."""
    return "data" not in config_map


def main():
    with RealKube(scheduler=True) as kube:
        recording = record(kube)
    ANSWERS.write_bytes(gzip.compress(json.dumps(recording, sort_keys=True).encode(), mtime=0))


if __name__ == "__main__":
    main()
