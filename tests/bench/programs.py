"""The kopf example as a program, beside the same under KopfRunner on a fresh real control plane.

    REALKUBE_BIN=DIR python -m tests.bench.programs

One test: start from nothing, deploy a Website, scale it, and stop. Libraries are imported before either side is timed.
The real side has no kubelet, so the benchmark marks its pods ready as soon as it sees them.
"""

import argparse
import os
import time
from pathlib import Path
from statistics import median
from unittest import mock

import kopf
import yaml
from kopf.testing import KopfRunner
from kubernetes import config

from harness import Cluster, make
from harness.kopf import operator
from tests.real.realkube import RealKube

EXAMPLE = Path(__file__).parents[2] / "examples" / "kopf_operator"
BLOG = {
    "apiVersion": "example.com/v1",
    "kind": "Website",
    "metadata": {"name": "blog"},
    "spec": {"image": "blog:1", "replicas": 2},
}
WEBSITES = "/apis/example.com/v1/namespaces/default/websites"
PODS = "/api/v1/namespaces/default/pods"
MERGE = "application/merge-patch+json"
READY = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def one_test_in_the_harness():
    with Cluster() as cluster:
        cluster.apply(EXAMPLE / "website_crd.yaml", make.nodes(2), make.config_map("websites"), BLOG)
        cluster.start(operator(EXAMPLE / "website_operator.py"))
        cluster.run_until(lambda: "deploy" in cluster.get("Website", "blog").get("status", {}))
        cluster.patch("Website", "blog", {"spec": {"replicas": 5}})
        cluster.run_until(lambda: len(cluster.list("Pod", fields="status.phase=Running")) == 5)


def one_test_on_the_real_one():
    with RealKube(scheduler=True, controllers=True) as real:

        def running_pods():
            pods = real.request("GET", PODS)[1]["items"]
            for pod in pods:
                if pod["status"]["phase"] != "Running":
                    real.request("PATCH", f"{PODS}/{pod['metadata']['name']}/status", READY, MERGE)
            return len(pods)

        def until(predicate):
            deadline = time.monotonic() + 60
            while not predicate():
                assert time.monotonic() < deadline
                time.sleep(0.01)

        definition = yaml.safe_load((EXAMPLE / "website_crd.yaml").read_text())
        real.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        real.request("POST", "/api/v1/namespaces/default/configmaps", make.config_map("websites"))
        for node in make.nodes(2):
            real.request("POST", "/api/v1/nodes", node)
        until(lambda: real.request("POST", WEBSITES, BLOG)[0] == 201)
        arguments = ["run", "--standalone", "--all-namespaces", "--quiet", str(EXAMPLE / "website_operator.py")]
        with (
            mock.patch.dict(os.environ, KUBECONFIG=str(real.kubeconfig)),
            mock.patch.object(config.kube_config, "KUBE_CONFIG_DEFAULT_LOCATION", str(real.kubeconfig)),
            KopfRunner(arguments),
        ):
            config.load_kube_config(str(real.kubeconfig))
            until(lambda: running_pods() and "deploy" in real.request("GET", f"{WEBSITES}/blog")[1].get("status", {}))
            real.request("PATCH", f"{WEBSITES}/blog", {"spec": {"replicas": 5}}, MERGE)
            until(lambda: running_pods() == 5)


def idle_day(*objects):
    with Cluster() as cluster:
        cluster.apply(EXAMPLE / "website_crd.yaml", make.nodes(2), make.config_map("websites"), *objects)
        cluster.start(operator(EXAMPLE / "website_operator.py"))
        cluster.advance("1m")
        return timed(cluster.advance, "1d")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["harness"])
    options = parser.parse_args()
    one_test_in_the_harness()
    ours = median(timed(one_test_in_the_harness) for _ in range(9))
    print(f"one test in the harness: {ours * 1000:.0f} ms (kopf {kopf.__version__})")
    for title, objects in (("with nothing to do", []), ("with a Website, checked every five minutes", [BLOG])):
        length = idle_day(*objects)
        print(f"a virtual day {title}: {length:.2f} s, {86400 / length:,.0f} times faster than wall time")
    if options.only is None:
        theirs = timed(one_test_on_the_real_one)
        print(f"one test on a real control plane: {theirs:.1f} s, {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    main()
