"""CustomResourceDefinitions, and kinds with several versions."""

import json

import pytest

from harness import ApiError
from tests.api.helpers import conditions, definition, names, only_the_api, widget

pytestmark = only_the_api

WIDGETS = "/apis/example.com/{}/namespaces/default/widgets"
AUTOSCALER = "/apis/autoscaling/{}/namespaces/default/horizontalpodautoscalers/a"


def test_each_version_shows_the_same_object(cluster, http):
    cluster.apply(definition(versions=("v1", "v2")))
    created = http("create", WIDGETS.format("v2"), widget("a", "v2"))

    assert http("get", WIDGETS.format("v1") + "/a") == {**created, "apiVersion": "example.com/v1"}
    assert http.replay(WIDGETS.format("v2")) == [("ADDED", created)]


def test_a_new_default_shows_in_old_objects_without_a_write(cluster):
    _, before = cluster.apply(definition(), widget("a"))
    cluster.apply(definition(colour={"type": "string", "default": "red"}))
    after = cluster.get("Widget", "a")
    assert after["spec"] == {"size": 1, "colour": "red"}
    assert after["metadata"] == before["metadata"]


def test_a_definition_whose_kind_is_taken_waits_for_the_other_to_go(cluster):
    cluster.apply(definition(), definition("gadgets"))
    waiting = cluster.get("crd", "gadgets.example.com")
    assert conditions(waiting) == {"NamesAccepted": "ListKindConflict", "Established": "NotAccepted"}

    cluster.delete("crd", "widgets.example.com")

    assert conditions(cluster.get("crd", "gadgets.example.com"))["Established"] == "InitialNamesAccepted"
    assert cluster.list("gadgets") == []


def test_a_deleted_definition_waits_for_the_finalizers_of_its_objects(cluster):
    cluster.apply(definition(), widget("free"), widget("held", finalizers=["example.com/hold"]))

    cluster.delete("crd", "widgets.example.com")

    assert names(cluster.list("Widget")) == ["held"]
    assert conditions(cluster.get("crd", "widgets.example.com"))["Terminating"] == "InstanceDeletionInProgress"
    with pytest.raises(ApiError, match="definition is terminating"):
        cluster.apply(widget("late"))

    cluster.patch("Widget", "held", {"metadata": {"finalizers": None}})

    assert cluster.list("crd") == []
    cluster.apply(definition())
    assert cluster.list("Widget") == []


def test_a_dry_run_defines_no_kind(cluster, http):
    http("create", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition(), dryRun="All")
    with pytest.raises(ApiError, match="404"):
        http("get", WIDGETS.format("v1"))


def test_an_autoscaler_loses_nothing_when_it_is_written_in_the_old_version(cluster, http):
    def average(source, **fields):
        target = {"type": "AverageValue", "averageValue": "2"}
        return {"type": source.capitalize(), source: {**fields, "target": target}}

    metric = {"name": "load", "selector": {"matchLabels": {"a": "b"}}}
    cpu = {"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}}
    metrics = [average("pods", metric=metric), average("external", metric=metric), average("resource", name="memory")]
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}, "maxReplicas": 2}
    spec |= {"metrics": [*metrics, cpu], "behavior": {"scaleUp": {}}}
    head = {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "a"}}
    (stored,) = cluster.apply({**head, "spec": spec})

    old = http("merge", AUTOSCALER.format("v1"), {"spec": {"maxReplicas": 5}})

    assert old["spec"]["targetCPUUtilizationPercentage"] == 50
    carried = json.loads(old["metadata"]["annotations"]["autoscaling.alpha.kubernetes.io/metrics"])
    assert carried[2] == {"type": "Resource", "resource": {"name": "memory", "targetAverageValue": "2"}}
    assert http("get", AUTOSCALER.format("v2"))["spec"] == {**stored["spec"], "maxReplicas": 5}
