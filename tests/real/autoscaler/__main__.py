"""Record what kube-controller-manager does in each story, for tests/conformance/test_autoscaler.py.

    python -m tests.real.autoscaler [STORY...]

Stories run side by side, each in its namespace, with the controller's default periods. It takes about eight minutes,
and needs root, since it runs in a network namespace that has no way out.
"""

import gzip
import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from harness import make
from tests.conformance.autoscaler.player import Player
from tests.conformance.autoscaler.stories import STORIES
from tests.real.autoscaler.metrics_server import MetricsServer
from tests.real.isolation import isolate
from tests.real.realkube import RealKube

ANSWERS = Path(__file__).parents[2] / "conformance/cases/autoscaler.json.gz"
PERIOD = 15
AFTER_SYNC = 5
AT_ONCE = 16
ROOTS = {
    "Pod": "/api/v1",
    "Event": "/api/v1",
    "Deployment": "/apis/apps/v1",
    "StatefulSet": "/apis/apps/v1",
    "HorizontalPodAutoscaler": "/apis/autoscaling/v2",
}


class RealSide:
    def __init__(self, server, namespace):
        self.kube = server.kube
        self.load = server.loads[namespace]
        self.namespace = namespace

    def now(self):
        return datetime.now(UTC)

    def create(self, manifest):
        self._request("POST", manifest["kind"], "", manifest)

    def get(self, kind, name):
        return self._request("GET", kind, f"/{name}")

    def patch(self, kind, name, changes):
        tail = f"/{name}/status" if "status" in changes else f"/{name}"
        self._request("PATCH", kind, tail, changes, "application/merge-patch+json")

    def delete(self, kind, name):
        self._request("DELETE", kind, f"/{name}")

    def events(self):
        return self._request("GET", "Event", "")["items"]

    def demand(self, **totals):
        self.load.demand |= totals

    def usage(self, image, **amounts):
        self.load.usage.append((image, amounts))

    def metric(self, name, value):
        self.load.metrics[name] = value

    def _request(self, method, kind, tail, *body):
        path = f"{ROOTS[kind]}/namespaces/{self.namespace}/{kind.lower()}s{tail}"
        code, answer = self.kube.request(method, path, *body)
        if code >= 400:
            raise RuntimeError(f"{method} {path}: {answer}")
        return answer


def play(server, name):
    server.kube.request("POST", "/api/v1/namespaces", make.namespace(name))
    side = RealSide(server, name)
    player = Player(side, STORIES[name])
    player.begin()
    synced = time.monotonic()
    snapshots = []
    for sync in range(1, player.story.syncs + 1):
        synced += PERIOD
        time.sleep(max(synced + AFTER_SYNC - time.monotonic(), 0))
        synced = max(synced, side.load.last_asked)  # The period counts from the end of a sync, so syncs drift.
        snapshots.append(player.snapshot())
        if sync < player.story.syncs:
            player.follow_replicas()
            player.act(sync)
        if side.load.last_asked > synced:
            raise RuntimeError(
                f"{name}: sync {sync} met the story's steps; record it again when the machine is less busy"
            )
    return {"syncs": snapshots, "events": player.events()}


def start_controller(kube, server):
    config = json.loads(kube.kubeconfig.read_text())
    config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{server.server_port}"}
    path = kube.dir / "through-metrics-server"
    path.write_text(json.dumps(config))
    only = ("--controllers=horizontal-pod-autoscaler-controller", "--concurrent-horizontal-pod-autoscaler-syncs=20")
    kube.start_controllers([f"--kubeconfig={path}", *only])
    deadline = time.monotonic() + 60
    while "Caches are synced" not in (log := kube.log("kube-controller-manager").read_text()):
        if time.monotonic() > deadline:
            sys.exit(log)
        time.sleep(0.5)


def main():
    isolate()
    names = sys.argv[1:] or sorted(STORIES, key=lambda name: -STORIES[name].syncs)
    with RealKube() as kube, MetricsServer(kube) as server, ThreadPoolExecutor(AT_ONCE) as pool:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        start_controller(kube, server)
        running = {name: pool.submit(play, server, name) for name in names}
        recorded = {name: future.result() for name, future in running.items() if not future.exception()}
        server.shutdown()
    earlier = json.loads(gzip.decompress(ANSWERS.read_bytes())) if ANSWERS.exists() else {}
    answers = {name: answer for name, answer in sorted((earlier | recorded).items()) if name in STORIES}
    ANSWERS.write_bytes(gzip.compress(json.dumps(answers, indent=1).encode(), mtime=0))
    for future in running.values():
        future.result()  # Only now, so that a story that fails does not cost the others' answers.


if __name__ == "__main__":
    main()
