"""`kubernetes.aio` and `kubernetes_asyncio`, in process."""

import asyncio
from functools import partial

import aiohttp
import pytest

from harness import ApiError, ExecResult, make


@pytest.fixture
async def api(cluster, aio):
    await aio.config.load_kube_config()
    async with aio.client.ApiClient() as api_client:
        yield aio.client.CoreV1Api(api_client)


async def test_calls_and_their_errors(cluster, aio, api):
    await api.create_namespaced_config_map("default", make.config_map("a", {"k": "v"}))
    cluster.react("api.delete", raises=ApiError(403))

    assert (await api.read_namespaced_config_map("a", "default")).data == {"k": "v"}
    with pytest.raises(aio.client.exceptions.ApiException, match="Forbidden"):
        await api.delete_namespaced_config_map("a", "default")


async def test_the_in_cluster_configuration_leads_to_the_cluster(cluster, aio):
    aio.config.load_incluster_config()
    async with aio.client.ApiClient() as api_client:
        assert (await aio.client.CoreV1Api(api_client).read_namespace("default")).status.phase == "Active"


async def test_times_are_read_in_frozen_time(cluster, api):
    with cluster.freeze_time():
        assert (await api.read_namespace("default")).metadata.creation_timestamp == cluster.now


async def test_a_watch_waits_for_other_tasks_and_leaves_the_clock(cluster, aio, api):
    async def first_name():
        async with aio.watch.Watch() as watch:
            async for event in watch.stream(api.list_node, timeout_seconds=60):
                return event["object"].metadata.name
        return None

    start, watching = cluster.now, asyncio.create_task(first_name())
    await cluster.wait_for(lambda: cluster.actions.where("api.watch"))
    await api.create_node(make.node("late"))

    assert await watching == "late"
    assert cluster.now == start


async def test_a_watch_honours_the_clients_timeout(aio, api):
    async with aio.watch.Watch() as watch:
        with pytest.raises(TimeoutError):
            await anext(watch.stream(api.list_node, timeout_seconds=60, _request_timeout=0.01))


async def test_polling_lets_other_tasks_run(api):
    creating = asyncio.create_task(api.create_node(make.node("a")))
    polls = [len((await api.list_node()).items) for _ in range(5)]
    await creating
    assert polls[-1] == 1


async def test_exec(cluster, web, aio):
    cluster.react("api.exec", command="echo hello", returns=ExecResult("hello\n"))
    async with aio.stream.WsApiClient() as api_client:
        execute = aio.client.CoreV1Api(api_client).connect_get_namespaced_pod_exec
        assert await execute("web", "default", command=["echo", "hello"], stdout=True) == "hello\n"
        with pytest.raises(aiohttp.WSServerHandshakeError, match="404"):
            await execute("missing", "default", command=["true"], stdout=True)


async def test_exec_with_input(cluster, web, aio):
    cluster.react("api.exec", lambda action: ExecResult(action.stdin.upper(), exit_code=3))
    async with aio.stream.WsApiClient() as api_client:
        core = aio.client.CoreV1Api(api_client)
        execute = getattr(core, "connect_get_namespaced_pod_exec_without_preload_content", None) or partial(
            core.connect_get_namespaced_pod_exec, _preload_content=False
        )
        opening = await execute("web", "default", command=["up"], stdin=True, stdout=True)
        async with opening as socket:
            await socket.send_bytes(b"\0abc")
            output, outcome = [message.data async for message in socket]

    assert output == b"\1ABC"
    assert api_client.parse_error_data(outcome[1:]) == 3
