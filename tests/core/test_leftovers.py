"""What is deleted leaves nothing behind, and what never ends has a bound."""

import gc
import time
from collections import Counter, deque
from functools import cache
from types import FunctionType, ModuleType

import pytest
from kubernetes import client

from harness import Unsupported, make
from harness.model.frozen import FrozenDict, FrozenList

NOT_THE_CLUSTERS = (type, ModuleType, FunctionType, type(cache(print)), FrozenDict, FrozenList)
"""Code and its bounded caches; and values, which never grow."""


def entries_by_holder(cluster):
    """The entries of all the collections that a cluster can reach, by the class that holds each."""
    entries, seen, ahead = Counter(), set(), [(cluster, "")]
    while ahead:
        value, holder = ahead.pop()
        if id(value) in seen or isinstance(value, NOT_THE_CLUSTERS):
            continue
        seen.add(id(value))
        if isinstance(value, (dict, list, set, deque)):
            entries[holder] += len(value)
        elif type(value).__module__.startswith("harness"):
            holder = type(value).__name__
        ahead += [(each, holder) for each in gc.get_referents(value)]
    return entries


def come_and_go(cluster, name):
    def placed(api_version, kind, **spec):
        return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "namespace": name}, "spec": spec}

    web = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    cluster.apply(
        make.namespace(name),
        make.node(name),
        make.service("web", namespace=name),
        make.deployment("web", 1, namespace=name, cpu=1),
        make.stateful_set("db", 1, namespace=name),
        make.job("once", namespace=name),
        placed("v1", "ResourceQuota", hard={"pods": "9"}),
        placed("autoscaling/v2", "HorizontalPodAutoscaler", maxReplicas=2, scaleTargetRef=web),
    )
    cluster.advance(20)
    cluster.node(name).fail()
    cluster.advance(60)
    cluster.delete("Node", name)
    cluster.delete("Namespace", name)
    for _ in range(3):  # Events and the history of changes age by the hour.
        cluster.advance("1h")


def test_nothing_grows_as_nodes_and_namespaces_come_and_go(cluster_factory, monkeypatch):
    monkeypatch.setattr("harness.api.store.AGED_HISTORY_LENGTH", 0)
    monkeypatch.setattr("harness.scheduler.cache.tallies.MOST_QUERIES", 1)
    cluster = cluster_factory(max_actions=1)
    for name in "ab":
        come_and_go(cluster, name)
    before = entries_by_holder(cluster)
    for name in "cde":
        come_and_go(cluster, name)

    assert entries_by_holder(cluster) - before == {}


def test_a_long_log_is_rotated_and_a_follower_reads_on(cluster, monkeypatch):
    def count():
        for number in range(25):
            print(number)
            time.sleep(1)

    monkeypatch.setattr("harness.programs.containers.output.MOST_LINES", 10)
    cluster.image("counter", runs=count)
    cluster.apply(make.node("a"), make.job("count", image="counter"))
    cluster.advance(12.5)
    (pod,) = cluster.list("Pod")

    def read(**options):
        return client.CoreV1Api().read_namespaced_pod_log(pod.name, "default", _preload_content=False, **options)

    assert read().data.split() == [b"%d" % number for number in range(6, 13)]
    assert read(follow=True, tail_lines=2).data.split() == [b"%d" % number for number in range(11, 25)]


def test_permissions_are_not_worked_out_from_a_part_of_the_requests(cluster_factory):
    cluster = cluster_factory(max_actions=5, user="ann", authorization="audit")
    cluster.apply([make.config_map(f"c{number}") for number in range(6)])
    core = client.CoreV1Api()
    for number in range(5):
        core.read_namespaced_config_map(f"c{number}", "default")
    assert len(cluster.permissions("ann").missing) == 1

    core.read_namespaced_config_map("c5", "default")
    with pytest.raises(Unsupported, match="more than 5 different ones"):
        cluster.permissions("ann")
