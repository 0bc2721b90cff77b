"""kopf has an HTTP client of its own, so it needs the `kubeconfig` fixture. Its handlers' calls stay in process."""

from pathlib import Path

import pytest
from kopf.testing import KopfRunner

from harness import ApiError, make

HERE = Path(__file__).parent
BLOG = {
    "apiVersion": "example.com/v1",
    "kind": "Website",
    "metadata": {"name": "blog"},
    "spec": {"image": "blog:1", "replicas": 2},
}


@pytest.fixture(autouse=True)
def operator(cluster, kubeconfig):
    cluster.apply(HERE / "website_crd.yaml", make.nodes(2), make.config_map("websites"))
    with KopfRunner(["run", "--standalone", "--all-namespaces", str(HERE / "website_operator.py")]) as runner:
        yield
    assert runner.exit_code == 0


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

    assert "data" not in cluster.get("ConfigMap", "websites")
    await cluster.wait_for(lambda: not cluster.list("Deployment"))  # The garbage collector follows the owner reference.
