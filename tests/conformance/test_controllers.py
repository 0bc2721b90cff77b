"""The controllers do what kube-controller-manager 1.34 was recorded to do (see tests/real/record_controllers.py)."""

import gzip
import json
from datetime import datetime
from functools import cache
from pathlib import Path

import pytest

from harness import make
from harness.core.clock import format_time
from tests.conformance.controllers.manifests import SETTING
from tests.conformance.controllers.scenarios import SCENARIOS
from tests.conformance.controllers.snapshot import PATHS, reported, snapshot
from tests.conformance.controllers.steps import Side, run_kubelet

WORKLOADS = ("Pod", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob")


@cache
def recording():
    return json.loads(gzip.decompress((Path(__file__).parent / "cases/controllers.json.gz").read_bytes()))


class HarnessBackend:
    def __init__(self, cluster):
        self.cluster = cluster
        self.create, self.list = cluster.apply, cluster.list

    def patch(self, kind, name, namespace, changes):
        self.cluster.patch(kind, name, changes, namespace)

    def delete(self, kind, name, namespace, propagation, grace_period=None):
        self.cluster.delete(kind, name, namespace, propagation=propagation, grace_period=grace_period)

    def rest(self):
        for seconds in (0, 1, 1, 4, 5, 10, 45):
            self.cluster.advance(seconds)
            while run_kubelet(self, self.list("Pod"), format_time(self.cluster.now)):
                self.cluster.settle()


def replay(cluster, name):
    """The scenario's state after each stage."""
    backend = HarnessBackend(cluster)
    cluster.apply(SETTING, make.namespace(name))
    cluster.settle()
    for stage in SCENARIOS[name]:
        side = Side(backend, name)
        for step in stage:
            step(side)
        backend.rest()
        objects = snapshot({kind: cluster.list(kind) for kind in PATHS}, name)
        yield {"objects": objects, "events": reported(cluster.list("Event", name)), "refusals": side.refusals}


def steady(answer):
    """Whether a budget is seen before its pods is a race."""
    return answer | {"events": [event for event in answer["events"] if not event.endswith("NoPods")]}


@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario_rests_where_the_real_controllers_do(cluster_factory, name):
    start = datetime.fromisoformat(recording()["start"])
    # The recording's nodes had no kubelet to ask for their volumes to be attached.
    cluster = cluster_factory(start=start, agents=False, controllers={"-attach-detach"}, admission={"-ServiceAccount"})
    for stage, (ours, real) in enumerate(zip(replay(cluster, name), recording()["answers"][name], strict=True)):
        assert steady(ours) == steady(real), f"after stage {stage}"


def writes_after_loading(cluster, objects):
    cluster.load(objects)
    loaded = len(cluster.actions)
    cluster.settle()
    return [action for action in cluster.actions[loaded:].where("api.*") if action.actor != "scheduler"]


@pytest.mark.parametrize("lacking", [(), ("ControllerRevision", "ConfigMap")])
def test_a_dump_of_a_real_cluster_at_rest_stays_at_rest(cluster_factory, lacking):
    cluster = cluster_factory(start=datetime.fromisoformat(recording()["end"]), agents=False)
    dump = [obj for obj in recording()["dump"] if obj["kind"] not in lacking]

    writes = writes_after_loading(cluster, dump)

    assert [action for action in writes if action.kind not in ("ConfigMap", *lacking) and not action.failed] == []


def test_a_dump_younger_than_the_clock_does_not_roll_under_node_agents(cluster_factory):
    cluster = cluster_factory()
    dump = [obj for obj in recording()["dump"] if obj["kind"] not in ("ControllerRevision", "ConfigMap")]

    writes = writes_after_loading(cluster, dump)

    changes = [action for action in writes if action.point in ("api.create", "api.delete") and not action.failed]
    rolled = {action.namespace for action in changes if action.kind in WORKLOADS and action.actor != "agent"}
    assert rolled == {"deployment-none-unavailable"}  # Its rollout was waiting for pods that an agent now starts.
