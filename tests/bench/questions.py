"""The CPU time of each question about a large dump, as a multiple of that of `explain`. Each is a whole process.

python -m tests.bench.questions --nodes 1000 --pods 10000
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import make
from tests.scenario.dumps import dump_of

REPLICAS = 20
ZONE = "topology.kubernetes.io/zone=zone-0"
QUESTIONS = {
    "explain": ("explain", "deployment/app-0"),
    "drain a node": ("what-if", "--drain", "node-0"),
    "fail a node": ("what-if", "--fail", "node-0"),
    "apply a release": ("what-if", "--apply", "release.json"),
    "count replicas": ("capacity", "deployment/app-0"),
    "count nodes": ("capacity", "large.json", "--node", "node-0"),
}
OF_A_ZONE = {"drain a zone": ("what-if", "--drain", ZONE), "fail a zone": ("what-if", "--fail", ZONE, "--watch", "2h")}


def write_inputs(folder, nodes, pods):
    """A daemon on each node, and Deployments that each have a budget and a Service."""
    sources = [make.nodes(nodes, zones=3, cpu=16, memory="64Gi"), make.daemon_set("agent", cpu="100m")]
    for name in (f"app-{index}" for index in range((pods - nodes) // REPLICAS)):
        sources += [make.deployment(name, REPLICAS, cpu="500m", memory="1Gi"), make.service(name)]
        sources.append(make.disruption_budget(name, max_unavailable=1))
    (folder / "dump.json").write_text(dump_of(*sources))
    release = [make.deployment("app-0", REPLICAS, cpu=1, image="app:2"), make.deployment("new", 100, cpu=1)]
    (folder / "release.json").write_text(json.dumps(release))
    (folder / "large.json").write_text(json.dumps(make.deployment("large", nodes + nodes // 10, cpu=8)))


def measure(folder, command, *arguments):
    """The seconds of CPU, and the first line of the answer."""
    process = subprocess.Popen(
        [sys.executable, "-m", "harness", command, "dump.json", *arguments], cwd=folder, stdout=subprocess.PIPE
    )
    output = process.stdout.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} {' '.join(arguments)} failed:\n{output}")
    return usage.ru_utime + usage.ru_stime, output.partition("\n")[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pods", type=int, default=10_000)
    parser.add_argument("--repeat", type=int, default=3, help="the least of so many runs counts")
    parser.add_argument("--zones", action="store_true", help="also drain and fail a third of the nodes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name), options.nodes, options.pods)
        times = {}
        for title, arguments in (QUESTIONS | OF_A_ZONE if options.zones else QUESTIONS).items():
            times[title], answer = min(measure(name, *arguments) for _ in range(options.repeat))
            print(f"{title:16} {times[title]:6.2f} s {times[title] / times['explain']:5.1f}x  {answer:.90}", flush=True)


if __name__ == "__main__":
    main()
