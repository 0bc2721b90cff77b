"""JupyterHub's KubeSpawner, unchanged. It keeps its view of the pods with watches of `kubernetes_asyncio`."""

from unittest import mock

import pytest

from harness import make

kubespawner = pytest.importorskip("kubespawner")
pytestmark = pytest.mark.cluster(freeze_time=True)


@pytest.fixture
async def spawner(cluster):
    from jupyterhub.objects import Hub, Server

    cluster.apply(make.node("a"))
    user = mock.Mock(id=1, url="/user/ada/", server=Server(), escaped_name="ada")
    user.name = "ada"
    yield kubespawner.KubeSpawner(user=user, hub=Hub(), api_token="token", oauth_client_id="ada", namespace="default")
    # The watches are shared by all spawners of a process, and would otherwise outlive this cluster.
    await kubespawner.KubeSpawner._stop_all_reflectors()


async def test_a_server_starts_and_stops(cluster, spawner):
    cluster.image("*", starts_in="40s", stops_in="1s")
    url = await spawner.start()

    assert url == f"http://{cluster.get('Pod', 'jupyter-ada')['status']['podIP']}:8888"
    assert await spawner.poll() is None

    await spawner.stop()
    assert cluster.list("Pod") == []


async def test_polling_reports_a_server_that_has_exited(cluster, spawner):
    await spawner.start()

    cluster.pod("jupyter-ada").complete()
    await cluster.wait_for(lambda: spawner.pod_reflector.pods["default/jupyter-ada"]["status"]["phase"] == "Succeeded")

    assert await spawner.poll() == 0
