"""Deletion and eviction, where they depend on time or on other objects."""

import pytest

from harness import ApiError, NotFound, make
from tests.api.helpers import CORE, names, only_the_api

pytestmark = only_the_api


def deadline(cluster):
    metadata = cluster.get("Pod", "a")["metadata"]
    return cluster.now.fromisoformat(metadata["deletionTimestamp"]), metadata["deletionGracePeriodSeconds"]


def test_a_shorter_grace_period_counts_from_the_first_request(cluster):
    cluster.apply(make.pod("a", node="node-0"))
    cluster.delete("Pod", "a")
    cluster.advance(10)

    cluster.delete("Pod", "a", grace_period=15)
    assert (deadline(cluster)[0] - cluster.now).total_seconds() == 5
    cluster.delete("Pod", "a", grace_period=5)
    assert deadline(cluster) == (cluster.now, 1)


def test_a_misspelt_propagation_policy_gets_a_suggestion(cluster):
    cluster.apply(make.deployment("web"))
    with pytest.raises(ValueError, match='did you mean "Foreground"'):
        cluster.delete("Deployment", "web", propagation="foreground")


@pytest.mark.parametrize(("kind", "name"), [("Namespace", "default"), ("PriorityClass", "system-node-critical")])
def test_what_every_cluster_needs_cannot_be_deleted(cluster, kind, name):
    with pytest.raises(ApiError, match="403"):
        cluster.delete(kind, name)


def test_a_terminating_namespace_takes_no_eviction_and_goes_when_it_is_finalized(cluster, api, http):
    _, pod = cluster.apply(make.namespace("team"), make.pod("a", namespace="team"))
    cluster.delete("Namespace", "team")
    with pytest.raises(ApiError, match="being terminated"):
        api.evict(pod)

    http("put", "/api/v1/namespaces/team/finalize", {"metadata": {"name": "team"}, "spec": {"finalizers": []}})

    with pytest.raises(NotFound):
        cluster.get("Namespace", "team")


def test_a_budget_that_no_controller_has_seen_asks_for_patience(cluster, api):
    pod, _ = cluster.apply(make.pod("a", labels={"app": "a"}, node="n"), make.disruption_budget("a", min_available=0))
    cluster.patch("Pod", "a", {"status": {"phase": "Running"}})
    with pytest.raises(ApiError, match="429") as refusal:
        api.evict(pod)
    assert refusal.value.details["retryAfterSeconds"] == 10


def test_each_object_of_a_deleted_collection_is_an_action(cluster, http):
    cluster.apply(make.config_map(name) for name in "abc")
    cluster.react("api.delete", name="b", raises=ApiError(500))
    with pytest.raises(ApiError, match="500"):
        http("delete", f"{CORE}/configmaps")
    assert names(cluster.list("ConfigMap")) == ["b", "c"]


@pytest.mark.parametrize(
    "write",
    [
        lambda api, pod: api.delete(pod),
        lambda api, pod: api.evict(pod),
        lambda api, pod: api.bind(pod, "node-0"),
        lambda api, pod: api.patch(pod, {"metadata": {"labels": {"a": "b"}}}),
        lambda api, pod: api.set_status(pod, {"phase": "Failed"}),
    ],
)
def test_a_components_write_does_not_hit_the_successor_of_its_object(cluster, api, write):
    (first,) = cluster.apply(make.pod("a"))
    cluster.delete("Pod", "a")
    (second,) = cluster.apply(make.pod("a"))
    with pytest.raises(ApiError, match="409"):
        write(api, first)
    assert cluster.get("Pod", "a") is second


def test_an_admission_step_may_write_to_the_pod_that_is_being_bound(cluster, api):
    api.admit("pods/binding", lambda write: api.patch(write.old, {"metadata": {"labels": {"seen": "yes"}}}) and None)
    (pod,) = cluster.apply(make.pod("a"))
    bound = api.bind(pod, "node-0", annotations={"port": "80"})
    assert (bound["spec"]["nodeName"], bound.labels["seen"], bound.annotations) == ("node-0", "yes", {"port": "80"})
