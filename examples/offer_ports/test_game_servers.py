"""Do our game servers each get ports of their own, and what do we see when the ports run out?"""

from pathlib import Path

import pytest

from harness import PluginError, make

SERVERS = Path(__file__).with_name("game_servers.yaml")


@pytest.fixture(autouse=True)
def nodes(cluster):
    cluster.apply(make.nodes(2, annotations={"offers.kube-harness.io/port-ranges": "7000-7005"}))


def addresses(cluster):
    return [
        f"{pod['spec']['nodeName']}:{port}"
        for pod in cluster.list("Pod", fields="status.phase=Running")
        for port in pod.annotations["offers.kube-harness.io/assigned-ports"].split(",")
    ]


def test_every_server_has_its_own_addresses_though_a_placement_fails(cluster):
    cluster.react("offers.place", times=1, raises=PluginError("the agent is gone"))
    cluster.apply(SERVERS)
    cluster.advance(10)
    assert len(addresses(cluster)) == len(set(addresses(cluster))) == 10


def test_a_seventh_server_is_told_that_nothing_is_left(cluster):
    cluster.apply(SERVERS)
    cluster.patch("Deployment", "game", {"spec": {"replicas": 7}})
    cluster.advance("2m")

    [waiting] = cluster.list("Pod", fields="status.phase=Pending")
    message = waiting["status"]["conditions"][0]["message"]
    assert message == 'no offers from the cluster: {"insufficient_offer_resources":2}'
