"""kopf, kr8s, lightkube, pykube and the bare HTTP libraries, in process with only the `cluster` fixture."""

import asyncio
import socket

import aiohttp
import pytest
import requests
import urllib3

from harness import Cluster, ExecResult, WaitTimeout, make

SERVER = "https://kubernetes.default.svc"
NODES = f"{SERVER}/api/v1/nodes"


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", None)


@pytest.fixture
def httpx():
    return pytest.importorskip("httpx")


@pytest.fixture
def kr8s():
    return pytest.importorskip("kr8s")


@pytest.fixture
def lightkube():
    pytest.importorskip("lightkube.resources.core_v1")
    return pytest.importorskip("lightkube")


async def test_kopf_logs_in_watches_and_patches(cluster):
    kopf = pytest.importorskip("kopf")
    registry, stop = kopf.OperatorRegistry(), asyncio.Event()
    kopf.on.login(registry=registry)(kopf.login_with_kubeconfig)

    @kopf.on.create("configmaps", when=lambda name, **_: name == "a", registry=registry)
    async def greet(patch, **_):
        patch["data"] = {"greeting": "hello"}

    running = asyncio.create_task(kopf.operator(registry=registry, standalone=True, clusterwide=True, stop_flag=stop))
    cluster.apply(make.config_map("a"))
    await cluster.wait_for(lambda: cluster.get("cm", "a").get("data") == {"greeting": "hello"}, timeout=60)
    stop.set()
    await running
    assert asyncio.all_tasks() == {asyncio.current_task()}


def test_the_client_that_kr8s_caches_finds_each_cluster(kr8s):
    for name in ("a", "b"):
        with Cluster() as cluster:
            cluster.apply(make.node(name))
            assert [node.name for node in kr8s.get("nodes")] == [name]


def test_kr8s_watches_reads_logs_and_executes(cluster, web, kr8s):
    cluster.react("api.log", returns="one\ntwo\n")
    cluster.react("api.exec", lambda action: ExecResult(" ".join(action.command), exit_code=3))

    _, pod = next(iter(kr8s.watch("pods", namespace="default")))

    assert list(pod.logs()) == ["one", "two"]
    done = pod.exec(["echo", "hi"], check=False)
    assert (done.stdout, done.returncode) == (b"echo hi", 3)


def test_a_lightkube_watch_moves_the_clock(cluster, lightkube):
    cluster.image("*", runs_for="30m", logs=["working"])
    cluster.apply(make.node("a"), make.job("report"))
    client = lightkube.Client()

    events = client.watch(lightkube.resources.core_v1.Pod)
    pod = next(pod for _, pod in events if pod.status.phase == "Succeeded")

    assert list(client.log(pod.metadata.name, follow=True)) == ["working\n"]


def test_lightkube_executes(cluster, web, lightkube):
    cluster.react("api.exec", lambda action: action.stdin.upper())
    assert lightkube.Client().exec("web", command=["up"], stdin="abc", stdout=True).stdout == "ABC"


async def test_lightkube_in_a_coroutine(cluster, lightkube):
    cluster.apply(make.node("a"))
    async for _, node in lightkube.AsyncClient().watch(lightkube.resources.core_v1.Node):
        assert node.metadata.name == "a"
        break


def test_pykube_lists_watches_and_reads_logs(cluster, web):
    pykube = pytest.importorskip("pykube")
    cluster.react("api.log", returns="hello")
    pods = pykube.Pod.objects(pykube.HTTPClient(pykube.KubeConfig.from_env()))

    assert pods.get(name="web").logs() == "hello"
    assert next(iter(pods.watch())).object.name == "web"


@pytest.mark.parametrize("error", [ConnectionResetError(), urllib3.exceptions.ProtocolError("Connection aborted.")])
def test_urllib3_retries_a_dropped_get_but_not_a_dropped_post(cluster, core, error):
    cluster.react("api.list", times=1, raises=error)
    cluster.react("api.create", times=1, raises=error)

    assert core.list_namespace().items
    with pytest.raises(urllib3.exceptions.ProtocolError):
        core.create_node(make.node("a"))


def test_urllib3_retries_even_a_post_that_could_not_connect(cluster, core):
    cluster.react("api.create", raises=ConnectionRefusedError())
    with pytest.raises(urllib3.exceptions.MaxRetryError, match="Failed to establish"):
        core.create_node(make.node("a"))
    cluster.actions.where("api.create", kind="Node").assert_count(4)


def test_requests_gives_its_own_errors(cluster):
    cluster.react("api.list", times=1, raises=ConnectionResetError())
    with pytest.raises(requests.ConnectionError):
        requests.get(NODES)
    assert requests.post(NODES, json=make.node("a")).status_code == 201


def test_httpx_gives_its_own_errors_after_its_own_retries(cluster, httpx):
    cluster.react("api.list", times=2, raises=ConnectionRefusedError())
    cluster.react("api.get", raises=ConnectionResetError())
    with httpx.Client(transport=httpx.HTTPTransport(retries=2, verify=False)) as client:
        assert client.get(NODES).json()["items"] == []
        with pytest.raises(httpx.ReadError):
            client.get(f"{NODES}/a")
        with pytest.raises(httpx.ReadTimeout):
            client.get(f"{NODES}?watch=1", timeout=3600)
        with pytest.raises(WaitTimeout, match="would wait for ever"):
            client.get(f"{NODES}?watch=1", timeout=None)


@pytest.mark.parametrize(
    ("scripted", "raised"),
    [
        (ConnectionRefusedError, aiohttp.ClientConnectorError),
        (ConnectionResetError, aiohttp.ClientOSError),
        (LookupError, LookupError),
    ],
)
async def test_aiohttp_gives_its_own_errors(cluster, scripted, raised):
    cluster.react("api.create", raises=scripted())
    async with aiohttp.ClientSession() as session:
        with pytest.raises(raised):
            await session.post(NODES, json=make.node("a"), expect100=True)


async def test_closing_a_session_ends_its_watch_and_leaves_no_task(cluster):
    async with aiohttp.ClientSession() as session:
        await session.get(f"{NODES}?watch=1")
    await asyncio.sleep(0)
    assert cluster.end_watches() == 0
    assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_a_large_response_arrives_whole(cluster):
    cluster.apply([make.config_map(f"c{index}", {"k": "x" * 500_000}) for index in range(4)])
    maps = f"{SERVER}/api/v1/namespaces/default/configmaps"
    async with aiohttp.ClientSession() as session:
        assert len(await (await session.get(maps)).read()) > 2_000_000
        watch = await session.get(f"{maps}?watch=1")
        await watch.content.readexactly(2_000_000)
