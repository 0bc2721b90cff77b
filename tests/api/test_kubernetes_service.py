"""The Service `default/kubernetes`, its Endpoints and its EndpointSlice."""

import pytest
from kubernetes import client

from harness import ApiError, make

KINDS = ("Service", "Endpoints", "EndpointSlice")


def test_clients_find_it_with_its_endpoints(cluster):
    core = client.CoreV1Api()
    (service,) = core.list_service_for_all_namespaces().items
    (subset,) = core.read_namespaced_endpoints("kubernetes", "default").subsets
    (part,) = client.DiscoveryV1Api().list_namespaced_endpoint_slice("default").items

    assert (service.metadata.name, service.spec.cluster_ip, service.spec.ports[0].port) == (
        "kubernetes",
        "10.96.0.1",
        443,
    )
    assert service.spec.ports[0].target_port == subset.ports[0].port == part.ports[0].port
    assert part.endpoints[0].addresses == [subset.addresses[0].ip]


def test_it_is_no_work_for_anybody(cluster):
    cluster.settle()
    assert not cluster.actions


@pytest.mark.parametrize("kind", KINDS)
def test_the_tests_own_list_shows_it_to_a_selector_or_after_a_write(cluster, kind):
    assert cluster.list(kind) == []
    assert cluster.list(kind, fields="metadata.name=kubernetes") == [cluster.get(kind, "kubernetes")]

    changed = cluster.patch(kind, "kubernetes", {"metadata": {"annotations": {"seen": "yes"}}})
    cluster.settle()
    assert cluster.list(kind) == [changed]


@pytest.mark.parametrize("kind", KINDS)
def test_it_comes_back_as_it_was_also_in_a_fork(cluster, kind):
    with cluster.fork() as early:
        before = early.get(kind, "kubernetes")
    assert before == cluster.get(kind, "kubernetes")
    cluster.delete(kind, "kubernetes")

    with cluster.fork() as late:
        for each in (cluster, late):
            assert each.list(kind, fields="metadata.name=kubernetes") == []
            each.advance("10s")
            after = each.get(kind, "kubernetes")
            assert after.uid != before.uid
            assert {**after, "metadata": after.labels} == {**before, "metadata": before.labels}


def test_it_counts_towards_a_quota(cluster):
    cluster.apply({"kind": "ResourceQuota", "metadata": {"name": "few"}, "spec": {"hard": {"services": "1"}}})
    cluster.settle()

    with pytest.raises(ApiError, match="exceeded quota"):
        cluster.apply(make.service("web"))


def test_a_dump_replaces_it(cluster):
    dump = [cluster.get(kind, "kubernetes").to_dict() for kind in KINDS]
    for index, obj in enumerate(dump):
        obj["metadata"] |= {"uid": f"dumped-{index}", "resourceVersion": "200"}
    dump[0]["spec"] |= {"clusterIP": "172.20.0.1", "clusterIPs": ["172.20.0.1"]}

    cluster.load(dump)
    cluster.advance("1m")

    assert [obj.uid for kind in KINDS for obj in cluster.list(kind)] == ["dumped-0", "dumped-1", "dumped-2"]
    assert cluster.get("Service", "kubernetes")["spec"]["clusterIP"] == "172.20.0.1"
