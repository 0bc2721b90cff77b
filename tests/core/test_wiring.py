"""Components are imported at first need, and behave as if they had been there from the start."""

import json
import subprocess
import sys

import pytest

from harness import ApiError, Controller, NotSimulatedWarning, SchedulerPlugin, make

PLAIN_TEST = """
import sys
from harness import Cluster, make

with Cluster() as cluster:
    cluster.apply(make.nodes(2), make.deployment("web", 2))
    cluster.react("api.create", raises=RuntimeError, kind="Job", optional=True)
    cluster.fork().settle()
    cluster.settle()
    cluster.actions.where("offers.*").assert_none()
    assert cluster.actions.where("*")
print(*sys.modules)
"""
UNUSED = ("agent.handles", "api.admission.webhooks", "controllers.builtin.endpoints", "scheduler.decision")
UNUSED += ("descheduler", "offers", "virtual_nodes", "placement_policy", "what_if", "report", "fakes")


def policy(**changes):
    spec = {"podSelector": {}, "nodeSelector": {"matchLabels": {"pool": "spot"}}, "policy": {"targetSize": "100%"}}
    return {
        "apiVersion": "placement-policy.scheduling.x-k8s.io/v1alpha1",
        "kind": "PlacementPolicy",
        "metadata": {"name": "spot"},
        "spec": {"enforcementMode": "Strict", **spec, **changes},
    }


def profile(selectors):
    metadata = {"name": "eci-profile", "namespace": "kube-system"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"selectors": json.dumps(selectors)}}


BILLED = profile([{"name": "all", "objectSelector": {}, "effect": {"labels": {"billing": "serverless"}}}])


def test_a_plain_test_imports_nothing_that_it_does_not_use():
    output = subprocess.run([sys.executable, "-c", PLAIN_TEST], capture_output=True, text=True, check=True).stdout

    assert not {"asyncio", "yaml", *(f"harness.{name}" for name in UNUSED)} & set(output.split())


def test_the_first_object_of_an_extensions_kind_is_validated(cluster):
    with pytest.raises(ApiError, match="percentage from 0% to 100%"):
        cluster.apply(policy(policy={"targetSize": "200%"}))


def test_a_loaded_policy_counts_once(cluster):
    cluster.load(policy())
    cluster.apply(make.node("regular"), make.node("spot", labels={"pool": "spot"}), make.pod("web"))
    cluster.settle()

    assert cluster.get("Pod", "web")["spec"]["nodeName"] == "spot"
    assert cluster.list("Event", fields="reason=PlacementPolicyConflict") == []


@pytest.mark.parametrize(
    ("invalid", "reason"),
    [(policy(policy={"targetSize": "200%"}), "InvalidPlacementPolicy"), (profile([7]), "InvalidSelector")],
)
def test_the_loaded_object_that_starts_an_extension_is_reported_once(cluster, invalid, reason):
    cluster.load(invalid)
    cluster.settle()

    assert [event["count"] for event in cluster.list("Event", fields=f"reason={reason}")] == [1]


def test_a_selector_applies_to_a_pod_of_the_same_apply(cluster):
    cluster.apply(BILLED, make.pod("web"))

    cluster.actions.where("policy.on_pod_creating", name="web").assert_once()


def test_an_extension_keeps_its_plugins_name_before_it_has_started(cluster):
    class Mine(SchedulerPlugin):
        def filter(self, pod, node):
            return True

    with pytest.raises(ValueError, match='"placementpolicy" is installed already'):
        cluster.install(Mine(), "placementpolicy")


def test_a_selector_is_applied_before_a_users_admission_step(cluster):
    applied_by_then = []

    class Watchful(Controller):
        kind = "Node"

        def setup(self):
            self.api.admit("pods", lambda write: applied_by_then.append(len(cluster.actions.where("policy.*"))))

        def reconcile(self, node):
            pass

    cluster.install(Watchful())
    cluster.apply(make.node("a"))
    cluster.settle()
    cluster.apply(BILLED, make.pod("web"))

    assert applied_by_then == [1]


def test_a_users_plugin_writes_and_warns_from_a_watch_as_an_extension_does(cluster):
    class Greeter(SchedulerPlugin):
        def setup(self):
            self.handle.api.watch("Node", lambda old, new: old or self.handle.api.call_soon(lambda: self.greet(new)))

        def greet(self, node):
            self.handle.api.patch(node, {"metadata": {"labels": {"greeted": "yes"}}})
            self.handle.api.warn_once("greeter", "greetings are not sent")

        def filter(self, pod, node):
            return True

    cluster.install(Greeter())
    cluster.apply(make.nodes(2))

    with pytest.warns(NotSimulatedWarning, match="greetings are not sent") as warned:
        cluster.settle()

    assert len(warned) == 1
    assert len(cluster.list("Node", labels="greeted=yes")) == 2
