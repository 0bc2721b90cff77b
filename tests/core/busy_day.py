"""Prints the actions and the objects of a run that keeps every component busy."""

import json

from faker import Faker

from harness import ApiError, Cluster, make
from harness.faker import KubernetesProvider

POLICY = """
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: main
    pluginConfig: [{name: RemovePodsViolatingNodeTaints}, {name: RemoveDuplicates}]
    plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}, balance: {enabled: [RemoveDuplicates]}}
"""


def main():
    fake = Faker()
    fake.add_provider(KubernetesProvider)
    fake.seed_instance(7)
    cluster = Cluster(seed=7)
    cluster.react("api.create", kind="Pod", skip=3, times=2, raises=ApiError(500))
    cluster.apply(fake.kube_fleet(6), fake.kube_workloads(6), make.deployment("web", 5), make.service("web"))
    cluster.apply(make.stateful_set("db", 2), make.daemon_set("logs"), make.cron_job("tidy", "*/5 * * * *"))
    cluster.apply(make.disruption_budget("web", max_unavailable=1))
    cluster.advance("1m")
    nodes = [node.name for node in cluster.list("Node")]
    cluster.patch("Node", nodes[0], {"spec": {"taints": [{"key": "repair", "effect": "NoSchedule"}]}})
    cluster.deschedule(POLICY)
    cluster.apply(make.deployment("web", 5, image="app:2"))
    cluster.node(nodes[1]).fail()
    cluster.advance("10m")
    cluster.delete("StatefulSet", "db")
    cluster.advance("1m")
    print(cluster.actions)
    print(json.dumps([cluster.list(kind) for kind in ("Pod", "Event", "EndpointSlice", "ReplicaSet")]))


if __name__ == "__main__":
    main()
