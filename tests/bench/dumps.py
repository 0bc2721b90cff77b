"""Time and peak memory of `kube-harness explain` on kubectl's dumps of a real control plane, at two sizes.

Needs REALKUBE_BIN (see tests/real/realkube.py). Each time is that of the whole process.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench import scheduling
from tests.real.realkube import RealKube


def write_dumps(folder, nodes, pods):
    rng = random.Random(1)
    manifests = [scheduling.varied(index, rng) for index in range(pods)]
    for index, pod in enumerate(manifests[1:]):
        pod["spec"]["nodeName"] = f"node-{index % nodes}"
    with RealKube() as kube:
        scheduling.create_all(kube, "/api/v1/nodes", [scheduling.node(index) for index in range(nodes)])
        scheduling.create_all(kube, "/api/v1/namespaces/default/pods", manifests)
        kubectl = [kube.bin / "kubectl", "--kubeconfig", kube.kubeconfig, "--cache-dir", folder / "cache"]
        for form in ("json", "yaml"):
            with (folder / f"{pods}.{form}").open("w") as file:
                subprocess.run([*kubectl, "get", "nodes,pods", "-A", "-o", form], stdout=file, check=True)


def measure(*arguments):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "harness", *arguments], stdout=subprocess.PIPE)
    output = process.stdout.read()
    usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - start, usage.ru_maxrss // 1024, output


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pods", type=int, default=10_000)
    options = parser.parse_args()
    print(f"--help {min(measure('--help')[0] for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for share in (10, 1):
            nodes, pods = options.nodes // share, options.pods // share
            write_dumps(folder, nodes, pods)
            for form in ("json", "yaml"):
                dump = folder / f"{pods}.{form}"
                seconds, peak, output = measure("explain", dump, "pod-0", "-o", "json")
                if len(json.loads(output)["feasible"]) != nodes:
                    sys.exit("explain did not find every node feasible")
                size = dump.stat().st_size / 2**20
                print(f"{nodes:5} nodes {pods:6} pods  {form} {size:5.1f} MiB  {seconds:5.2f} s  peak {peak} MiB")


if __name__ == "__main__":
    main()
