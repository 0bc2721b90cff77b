"""`cluster.serve()` and the `kubeconfig` fixture."""

import os
import socket
from contextlib import closing
from time import monotonic

import pytest
from kubernetes import client, config

from harness import ApiError, Cluster, make
from harness.cluster import wiring_of
from tests.conformance.check_api.connection import Exchange, Server
from tests.conformance.test_tables import TABLE

pytestmark = pytest.mark.cluster(scheduler=False, controllers=False, agents=False)


def test_subprocesses_and_both_loaders_are_led_to_the_server(cluster, kubeconfig):
    assert os.environ["KUBECONFIG"] == str(kubeconfig)
    for load in (config.load_kube_config, config.load_incluster_config):
        load()
        assert client.Configuration.get_default_copy().host == cluster.serve().url


def test_requests_pass_through_reactors(cluster, https):
    cluster.react("api.list", times=1, raises=ApiError(503))
    assert [https.request("GET", "/api/v1/nodes").code for _ in range(2)] == [503, 200]


def test_an_error_in_a_reaction_is_a_500_and_fails_the_test():
    def run():
        with Cluster() as cluster:
            cluster.react("api.list", lambda action: 1 / 0)
            assert Server(cluster.serve().kubeconfig).request("GET", "/api/v1/nodes").code == 500

    with pytest.raises(ZeroDivisionError):
        run()


async def test_a_vanished_watcher_is_forgotten(cluster, https):
    Exchange(https, "GET", "/api/v1/nodes?watch=true", None, None).close()
    await cluster.wait_for(lambda: not wiring_of(cluster).gateway._handler._streams[0].on_finish)
    assert cluster.end_watches() == 0


def test_a_watcher_that_reads_nothing_holds_nothing_up(cluster, https):
    with closing(https.connection()) as stuck:
        stuck.request("GET", "/api/v1/configmaps?watch=true", headers=https.headers)
        assert stuck.getresponse().status == 200
        cluster.apply([make.config_map(f"big-{n}", {"k": "x" * 900_000}) for n in range(20)])

        assert https.request("GET", "/api/v1/nodes").code == 200
        cluster.close()


def test_closing_ends_watches_and_frees_the_port(cluster):
    with cluster.serve() as server:
        watch = Exchange(Server(server.kubeconfig), "GET", "/api/v1/nodes?watch=true", None, None)

    assert watch.next(monotonic() + 30) is None
    assert watch.ended
    assert cluster.serve(server.port).port == server.port


def test_a_port_that_is_taken_is_an_error(cluster):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(OSError, match="in use"):
        cluster.serve(taken.getsockname()[1])


def test_a_table_shows_where_an_api_service_is(cluster, https):
    spec = {"group": "example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    cluster.apply(
        {
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": "v1.example.com"},
            "spec": spec,
        }
    )
    table = https.request("GET", "/apis/apiregistration.k8s.io/v1/apiservices/v1.example.com", headers=TABLE).body
    assert table["rows"][0]["cells"][:2] == ["v1.example.com", "Local"]


def test_objects_can_be_asked_for_as_metadata_or_yaml(cluster, https):
    cluster.apply(make.node("a"))
    as_metadata = (
        "application/vnd.kubernetes.protobuf, application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"
    )

    [item] = https.request("GET", "/api/v1/nodes", headers={"Accept": as_metadata}).body["items"]
    text = https.request("GET", "/api/v1/nodes/a", headers={"Accept": "application/yaml"}).body["text"]

    assert (list(item), item["metadata"]["name"]) == (["kind", "apiVersion", "metadata"], "a")
    assert text.startswith("apiVersion: v1\nkind: Node\n")
