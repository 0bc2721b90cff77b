"""kopf has an HTTP client of its own, so it needs the `kubeconfig` fixture. Its handlers' calls stay in process."""

import asyncio
from pathlib import Path

import kopf
import pytest
import website_operator

from harness import ApiError, make

BLOG = {
    "apiVersion": "example.com/v1",
    "kind": "Website",
    "metadata": {"name": "blog"},
    "spec": {"image": "blog:1", "replicas": 2},
}


@pytest.fixture(autouse=True)
async def operator(cluster, kubeconfig):
    cluster.apply(Path(__file__).with_name("website_crd.yaml"), make.nodes(2))
    cluster.apply(make.config_map(website_operator.DIRECTORY))
    stop = asyncio.Event()
    running = asyncio.create_task(kopf.operator(clusterwide=True, standalone=True, stop_flag=stop))
    yield
    stop.set()
    await running


def running_pods(cluster):
    return len(cluster.list("Pod", labels="website=blog", fields="status.phase=Running"))


async def test_a_website_is_deployed_and_scaled(cluster):
    cluster.apply(BLOG)
    await cluster.wait_for(lambda: cluster.get("Website", "blog").get("status") == {"deploy": {"deployment": "blog"}})
    assert running_pods(cluster) == 2

    cluster.patch("Website", "blog", {"spec": {"replicas": 5}})
    await cluster.wait_for(lambda: running_pods(cluster) == 5)


async def test_a_failed_create_is_retried(cluster):
    cluster.react("api.create", kind="Deployment", times=1, raises=ApiError(500))

    cluster.apply(BLOG)
    await cluster.wait_for(lambda: running_pods(cluster) == 2)

    creates = cluster.actions.where("api.create", kind="Deployment", actor="client")
    assert [action.failed for action in creates] == [True, False]


async def test_the_finalizer_holds_a_website_until_it_is_unlisted(cluster):
    cluster.apply(BLOG)
    await cluster.wait_for(lambda: running_pods(cluster) == 2)

    cluster.delete("Website", "blog")
    await cluster.wait_for(lambda: not cluster.list("Website"))

    assert "data" not in cluster.get("ConfigMap", website_operator.DIRECTORY)
    await cluster.wait_for(lambda: not cluster.list("Deployment"))  # The garbage collector follows the owner reference.
