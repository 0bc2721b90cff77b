"""With a kubeconfig that names another server, that server gets no connection."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from kubernetes import client, config, watch

from harness import Cluster, make

USERS_TESTS = """
import importlib, importlib.util, threading

import pytest
from kubernetes import client, config, stream

from harness import make

config.load_kube_config()
AT_IMPORT = client.CoreV1Api()
ASYNC_CLIENTS = [name for name in ("kubernetes.aio", "kubernetes_asyncio") if importlib.util.find_spec(name)]

def test_a_client_built_at_import(cluster):
    assert AT_IMPORT.read_namespace("default").metadata.uid == cluster.get("ns", "default").uid

def test_another_thread(cluster):
    thread = threading.Thread(target=AT_IMPORT.list_node)
    thread.start()
    thread.join()
    cluster.actions.where("api.list").assert_once()

@pytest.fixture
def web(cluster):
    cluster.apply(make.node("n"), make.pod("web", node="n"))
    cluster.settle()
    cluster.react("api.exec", returns="hello")

def test_exec(web):
    execute = AT_IMPORT.connect_get_namespaced_pod_exec
    assert stream.stream(execute, "web", "default", command=["a"], stdout=True) == "hello"

@pytest.mark.parametrize("name", ASYNC_CLIENTS)
async def test_an_async_client_first_imported_in_the_test(cluster, web, name):
    aio = importlib.import_module(name)
    for config_file, context in ((None, None), ("users-kubeconfig", None), ("missing", "staging")):
        await aio.config.load_kube_config(config_file, context)
        async with aio.client.ApiClient() as api, aio.stream.WsApiClient() as ws:
            await aio.client.CoreV1Api(api).list_node()
            await aio.client.CoreV1Api(ws).connect_get_namespaced_pod_exec("web", "default", command=["a"], stdout=True)
    cluster.actions.where("api.list").assert_count(3)

def test_outside_a_cluster_the_users_configuration_is_back():
    for name in ("kubernetes", *ASYNC_CLIENTS):
        assert importlib.import_module(name).config.kube_config.KUBE_CONFIG_DEFAULT_LOCATION == "users-kubeconfig"
    assert client.Configuration.get_default_copy().host == AT_IMPORT.api_client.configuration.host
"""


def kubeconfig_for(listener):
    return {
        "current-context": "prod",
        "clusters": [{"name": "prod", "cluster": {"server": listener.url}}],
        "users": [{"name": "prod", "user": {"token": "secret"}}],
        "contexts": [{"name": "prod", "context": {"cluster": "prod", "user": "prod"}}],
    }


def client_for(listener):
    configuration = client.Configuration(host=listener.url)
    configuration.retries = False
    return client.CoreV1Api(client.ApiClient(configuration))


def test_no_client_reaches_the_users_cluster(listener, pytester, monkeypatch):
    (pytester.path / "users-kubeconfig").write_text(json.dumps(kubeconfig_for(listener)))
    monkeypatch.setenv("KUBECONFIG", "users-kubeconfig")
    pytester.makepyfile(USERS_TESTS)

    result = pytester.runpytest_subprocess("--asyncio-mode=auto", "--timeout=60")

    assert result.ret == 0
    assert result.parseoutcomes()["passed"] >= 4
    assert not listener.was_reached()


def test_outside_a_cluster_a_client_is_left_alone(listener):
    with Cluster():
        core = client_for(listener)
        core.list_node()
    assert not listener.was_reached()

    with pytest.raises(urllib3.exceptions.HTTPError):
        core.list_node(_request_timeout=(1, 0.05))
    assert listener.was_reached()


@pytest.mark.parametrize("options", [{"context": "prod"}, {"config_file": "~/missing.yaml", "context": "prod"}])
def test_any_kubeconfig_and_context_lead_to_the_cluster(options):
    with Cluster() as cluster:
        config.load_kube_config(**options)
        client.CoreV1Api().list_node()
        client.CoreV1Api(config.new_client_from_config(**options)).list_node()
        cluster.actions.where("api.list").assert_count(2)

    with pytest.raises(config.ConfigException):
        config.load_kube_config(config_file="~/missing.yaml")


def test_the_users_credentials_are_not_used(cluster, listener, tmp_path):
    users = kubeconfig_for(listener)
    plugin = {"command": sys.executable, "args": ["-c", f"open({str(tmp_path / 'ran')!r}, 'w')"]}
    users["users"][0]["user"] = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **plugin}}
    users["clusters"][0]["cluster"]["certificate-authority"] = str(tmp_path / "missing.crt")

    config.load_kube_config_from_dict(users)

    assert client.CoreV1Api().read_namespace("default").metadata.uid == cluster.get("ns", "default").uid
    assert not (tmp_path / "ran").exists()


def test_a_thread_that_outlives_the_cluster_stays_confined(listener, in_thread):
    watching = threading.Event()

    def operator():
        core = client_for(listener)
        for _ in watch.Watch().stream(core.list_node):
            watching.set()
        core.list_node(_request_timeout=1)

    with Cluster() as cluster:
        cluster.apply(make.node("a"))
        result = in_thread(operator)
        assert watching.wait(30)

    with pytest.raises(urllib3.exceptions.ProtocolError, match="is closed"):
        result()
    assert not listener.was_reached()


def test_a_thread_that_outlives_the_cluster_does_not_reach_the_next(in_thread):
    has_talked, next_is_there = threading.Event(), threading.Event()

    def operator():
        client.CoreV1Api().list_node()
        has_talked.set()
        next_is_there.wait(30)
        client.CoreV1Api().list_node()

    with Cluster():
        result = in_thread(operator)
        assert has_talked.wait(30)
    with Cluster() as second:
        next_is_there.set()
        with pytest.raises(urllib3.exceptions.ProtocolError, match="is closed"):
            result()
        second.actions.where("api.list").assert_none()


def test_a_pool_serves_one_cluster_after_another():
    with ThreadPoolExecutor(1) as pool:
        for _ in range(2):
            with Cluster() as cluster:
                pool.submit(client.CoreV1Api().list_node).result()
                cluster.actions.where("api.list").assert_once()


def test_subprocesses_do_not_see_the_users_kubeconfig(monkeypatch):
    monkeypatch.setenv("KUBECONFIG", "users-kubeconfig")
    with Cluster():
        assert config.list_kube_config_contexts(os.environ["KUBECONFIG"])[1]["name"] == "kube-harness"
    assert os.environ["KUBECONFIG"] == "users-kubeconfig"


def test_a_cluster_imports_no_client_and_no_server():
    program = "import sys, harness\nwith harness.Cluster(): print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "harness.cluster" in loaded
    assert not {"kubernetes", "kubernetes_asyncio", "aiohttp", "urllib3", "trustme"} & set(loaded)
