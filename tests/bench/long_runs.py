"""Memory over a long run: `python -m tests.bench.long_runs cron --days 30`.

Each story is a generator that yields after each minute of the cluster's clock. The process's peak memory is printed ten
times along the way. It rises until the action log is full, and should then stay level. A smaller log is full sooner:

    python -m tests.bench.long_runs served --days 1 --max-actions 5000
"""

import argparse
import itertools
import threading
import time
from pathlib import Path

from harness import Cluster, make
from harness.core.trail import DEFAULT_LIMIT
from tests.bench.agents import peak_megabytes

EXAMPLES = Path(__file__).parents[2] / "examples"


def cron(cluster):
    """A CronJob that runs each minute."""
    cluster.image("*", runs_for=10)
    cluster.apply(make.nodes(2), make.cron_job("report", "* * * * *"))
    while True:
        cluster.advance("1m")
        yield


def served(cluster):
    """Over HTTPS, a client makes and removes a node, and a namespace with a workload and an account that it uses."""
    from kubernetes import client, config, watch

    cluster.image("broken:*", runs_for=5, exit_code=1)
    cluster.apply(make.nodes(2), make.daemon_set("logs"), make.deployment("crashing", 1, image="broken:1"))
    connection = config.new_client_from_config(str(cluster.serve().kubeconfig))
    core, apps = client.CoreV1Api(connection), client.AppsV1Api(connection)
    for number in itertools.count():
        name = f"run-{number}"
        core.create_node(make.node(name))
        core.create_namespace(make.namespace(name))
        core.create_namespaced_service(name, make.service(name, namespace=name))
        apps.create_namespaced_deployment(name, make.deployment(name, 2, namespace=name))
        core.create_namespaced_service_account_token("default", name, {"spec": {"audiences": []}})
        core.get_api_resources(_headers={"Impersonate-User": f"system:serviceaccount:{name}:default"})
        next(watch.Watch().stream(core.list_namespaced_pod, name, label_selector=f"app={name}"))
        core.list_namespaced_event(name)
        cluster.advance(20)
        core.delete_namespace(name)
        core.delete_node(name)
        cluster.advance(40)
        yield


def kopf(cluster):
    """A kopf operator that has a new object to handle each minute, and a program that keeps ending."""
    from harness.kopf import operator

    folder = EXAMPLES / "kopf_operator"
    cluster.apply(make.nodes(2), folder / "website_crd.yaml", make.config_map("websites"))
    cluster.start(operator(folder / "website_operator.py"))
    cluster.start(_short_lived, restarts=True)
    for number in itertools.count():
        cluster.apply(_custom("Website", f"site-{number}", "default") | {"spec": {"image": "nginx", "replicas": 1}})
        cluster.advance(30)
        cluster.delete("Website", f"site-{number}")
        cluster.advance(30)
        yield


def containers(cluster):
    """An operator in two pods, which starts a Job that runs code each minute."""
    folder = EXAMPLES / "replicated_operator"
    cluster.image("*", runs=lambda: print("done"))
    cluster.image("example.com/backup-operator:*", runs=f"{folder}/backup_operator.py:main")
    cluster.apply(make.nodes(2), folder / "backup_operator.yaml")
    for number in itertools.count():
        cluster.apply(_custom("Backup", f"backup-{number}", "ops"))
        cluster.advance(30)
        for obj in (*cluster.list("Backup"), *cluster.list("Job")):
            cluster.delete(obj.kind, obj.name, "ops")
        cluster.advance(30)
        yield


def _custom(kind, name, namespace):
    return {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}}


def _short_lived():
    threading.Thread(target=time.sleep, args=(10,)).start()
    time.sleep(50)
    raise RuntimeError("it ends, and is started again")


STORIES = {story.__name__: story for story in (cron, served, kopf, containers)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("story", choices=list(STORIES))
    parser.add_argument("--days", type=float, default=30)
    parser.add_argument("--max-actions", type=int, default=DEFAULT_LIMIT)
    options = parser.parse_args()
    peaks = []
    with Cluster(max_actions=options.max_actions) as cluster:
        minutes = STORIES[options.story](cluster)
        for _ in range(10):
            for _ in range(round(options.days * 24 * 6)):
                next(minutes)
            peaks.append(peak_megabytes())
            days = options.days * len(peaks) / 10
            print(f"day {days:5.2f} {len(cluster.actions):10,} actions {peaks[-1]:6.0f} MiB", flush=True)
    print(f"at the end, {peaks[-1] / peaks[4]:.2f} times the memory of half way; {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
