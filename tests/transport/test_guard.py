"""The ways out of a test. The user's kubeconfigs name only decoys on loopback, and no decoy may hear anything."""

import asyncio
import gc
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.pool import ThreadPool

import pytest
import requests
from kubernetes import client, config

from harness import Cluster, make

STOPPED = "kube-harness stopped"

# Its attempts swallow their errors, as careless code does.
ATTEMPTS = """
import os, socket, threading
import pytest, urllib3

PORT = int(os.environ["DECOY_PORT"])

def connect():
    try:
        socket.create_connection(("127.0.0.1", PORT)).close()
    except OSError:
        pass

def delete():
    try:
        urllib3.request("DELETE", f"http://127.0.0.1:{PORT}/api/v1/namespaces/prod", timeout=1, retries=False)
    except urllib3.exceptions.HTTPError:
        pass
"""

GUARDED_TESTS = """
import atexit
from attempts import *
from concurrent.futures import ThreadPoolExecutor

LATER, LEFT_BEHIND, POOL = threading.Event(), [], ThreadPoolExecutor(1)

def later():
    LATER.wait(30)
    connect()
    delete()

@pytest.fixture
def early():
    delete()

@pytest.fixture
def cleanup():
    yield
    delete()

@pytest.fixture(scope="module")
def wide():
    yield
    connect()

@pytest.fixture
def home_made():
    from harness import Cluster
    with Cluster() as cluster:
        yield cluster

def test_setup(early, cluster): pass
def test_teardown(cleanup, cluster): pass
def test_own_cluster(cleanup, home_made): pass
def test_dynamic(early, request): request.getfixturevalue("cluster")
def test_swallowed(cluster): connect()

def test_skipped(cluster):
    connect()
    pytest.skip()

@pytest.mark.seed_sweep(2)
def test_sweep(cluster): connect()

def test_second_cluster(cluster_factory):
    cluster_factory().close()
    second = cluster_factory()
    delete()
    second.actions.where("api.delete").assert_once()

def test_starts_things(wide, cluster):
    LEFT_BEHIND.append(threading.Timer(0, child_of_timer))
    LEFT_BEHIND[0].start()
    POOL.submit(later)
    atexit.register(later)

def child_of_timer():
    LATER.wait(30)
    child = threading.Thread(target=later)
    child.start()
    child.join()

def test_without_a_cluster_while_they_go_off():
    LATER.set()
    LEFT_BEHIND[0].join()
    POOL.shutdown()
"""


def kubeconfig_text(*clusters):
    return json.dumps({"clusters": [{"name": f"c{index}", "cluster": each} for index, each in enumerate(clusters)]})


def connect(host, port):
    socket.create_connection((host, port), timeout=5).close()


@pytest.fixture
def decoy(listener, tmp_path, monkeypatch):
    (tmp_path / "prod.yaml").write_text(kubeconfig_text({"server": listener.url}))
    monkeypatch.setenv("KUBECONFIG", f"missing{os.pathsep}{tmp_path / 'prod.yaml'}")
    return listener


@pytest.fixture
def suite(pytester, decoy, monkeypatch):
    """Runs pytest in a process whose kubeconfig names the decoy."""
    monkeypatch.setenv("DECOY_PORT", str(decoy.port))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(attempts=ATTEMPTS)
    return lambda *options: pytester.runpytest_subprocess("-p", "pytest_kube_harness", "-rA", *options)


@contextmanager
def refused(match=STOPPED):
    """The cluster's block fails, though the error is swallowed inside it."""
    with pytest.raises(ConnectionRefusedError, match=match), Cluster(), suppress(OSError):
        yield


def test_a_test_is_guarded_from_first_to_last_and_in_what_it_starts(suite, pytester, decoy):
    pytester.makepyfile(test_it=GUARDED_TESTS)

    result = suite()

    lines = [line.split() for line in result.outlines if line.startswith(("ERROR ", "FAILED "))]
    assert {f"{words[0]} {words[1].partition('::')[2]}" for words in lines} == {
        "ERROR test_setup",
        "ERROR test_teardown",
        "ERROR test_own_cluster",
        "ERROR test_dynamic",
        "FAILED test_swallowed",
        "FAILED test_skipped",
        "FAILED test_sweep",
        "ERROR test_without_a_cluster_while_they_go_off",  # The teardown of `wide`.
    }
    result.stdout.fnmatch_lines([f"*{STOPPED} a connection to 127.0.0.1:{decoy.port}, a real cluster that *prod.yaml*"])
    assert not decoy.was_reached()


def test_a_suite_with_no_cluster_is_left_alone_and_imports_only_the_plugin(suite, pytester, decoy):
    pytester.makepyfile("""
        import sys
        from attempts import *

        @pytest.fixture
        def cluster():
            return "a real one"

        def test_it(cluster):
            connect()
            assert not [name for name in sys.modules if name.partition(".")[0] == "harness"]
    """)
    suite().assert_outcomes(passed=1)
    assert decoy.was_reached()


def test_a_real_fixture_is_cleaned_up_even_if_a_test_with_a_cluster_comes_last(suite, pytester, decoy):
    pytester.makepyfile("""
        from attempts import *

        @pytest.fixture(scope="session")
        def real():
            yield
            connect()

        def test_real(real): pass
        def test_fake(cluster): pass
    """)
    pytester.makepyfile(
        test_0_earlier="""
        import pytest
        from harness import Cluster

        @pytest.fixture(scope="module")
        def home_made():
            with Cluster():
                yield

        def test_one(home_made): pass
        def test_two(home_made): pass
    """
    )
    suite().assert_outcomes(passed=4)
    assert decoy.was_reached()


def test_isolation_covers_conftest_and_collection(suite, pytester, decoy):
    pytester.makeini("[pytest]\nkube_isolate = true")
    pytester.makeconftest("import attempts; attempts.connect()")
    pytester.makepyfile("import attempts; attempts.delete()")

    result = suite()

    assert result.ret == pytest.ExitCode.INTERRUPTED
    result.stdout.fnmatch_lines([f"*{STOPPED}*"])
    assert not decoy.was_reached()


def test_isolation_covers_every_test_in_workers_too(suite, pytester, decoy):
    pytest.importorskip("xdist")
    pytester.makepyfile("""
        from attempts import *

        def test_bad():
            connect()

        def test_its_own_mock_server_is_left_alone():
            with socket.create_server(("127.0.0.1", 0)) as mock, pytest.raises(urllib3.exceptions.ReadTimeoutError):
                url = f"http://127.0.0.1:{mock.getsockname()[1]}/api"
                urllib3.request("GET", url, headers={"User-Agent": "kopf/1"}, timeout=0.05, retries=False)
    """)
    suite("--kube-isolate", "-p", "xdist.plugin", "-n", "1").assert_outcomes(passed=1, failed=1)
    assert not decoy.was_reached()


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "LOCALHOST", "127.1", "::ffff:127.0.0.1"])
def test_any_spelling_of_the_server_is_refused(decoy, host):
    with refused():
        connect(host, decoy.port)
    assert not decoy.was_reached()


@pytest.mark.parametrize(
    ("file", "cluster"),
    [
        (".kube/config", {"server": "https://localhost:PORT"}),
        (".kube/staging.yaml", {"server": "127.0.0.1:PORT"}),
        (".kube/config", {"server": "https://prod.invalid", "proxy-url": "socks5://127.0.0.1:PORT"}),
    ],
)
def test_each_cluster_of_each_file_at_home_is_real(listener, tmp_path, monkeypatch, file, cluster):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".kube").mkdir()
    text = kubeconfig_text({"server": "https://other.invalid"}, cluster)
    (tmp_path / file).write_text(text.replace("PORT", str(listener.port)))
    with refused(match=file):
        connect("127.0.0.1", listener.port)
    assert not listener.was_reached()


def test_the_in_cluster_server_is_real(listener, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(listener.port))
    with refused(match="KUBERNETES_SERVICE_HOST"):
        connect("127.0.0.1", listener.port)


def test_a_kubeconfig_that_is_loaded_by_path_is_real(listener, tmp_path):
    (tmp_path / "config").write_text(kubeconfig_text({"server": listener.url}))

    def attempt():
        config.load_kube_config(str(tmp_path / "config"))
        connect("127.0.0.1", listener.port)

    with refused():
        attempt()


def test_a_connection_that_is_already_open_is_refused(decoy):
    with socket.create_connection(("127.0.0.1", decoy.port)) as kept, refused():
        kept.sendall(b"DELETE /api/v1/namespaces/prod HTTP/1.1\r\n\r\n")


def test_a_tunnel_through_a_proxy_is_refused(decoy):
    with ExitStack() as stack:
        proxy = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        with refused():
            tunnel = stack.enter_context(socket.create_connection(proxy.getsockname()))
            tunnel.sendall(b"CONNECT 127.0.0.1:%d HTTP/1.1\r\n\r\n" % decoy.port)


def test_uvloop_is_refused(decoy):
    uvloop = pytest.importorskip("uvloop")
    with refused():
        uvloop.run(asyncio.open_connection("127.0.0.1", decoy.port))
    assert not decoy.was_reached()


def test_other_connections_are_left_alone(decoy, cluster):
    with socket.create_server(("127.0.0.1", 0)) as database, socket.create_connection(database.getsockname()) as user:
        user.sendall(b"select 1")
        with database.accept()[0] as served:
            assert served.recv(8) == b"select 1"


def test_the_real_servers_api_is_the_clusters_and_its_other_paths_are_refused(decoy):
    with Cluster() as cluster:
        assert requests.post(f"{decoy.url}/api/v1/nodes", json=make.node("a")).status_code == 201
        assert cluster.list("Node")
    with refused():
        requests.get(f"{decoy.url}/admin", timeout=1)
    assert not decoy.was_reached()


def test_a_kubeconfig_may_name_the_port_on_which_the_cluster_is_served(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "config").write_text(kubeconfig_text({"server": f"https://localhost:{port}"}))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    with Cluster() as cluster:
        server = cluster.serve(port)
        assert requests.get(f"{server.url}/version", verify=server.certificate_authority).status_code == 401


def test_a_client_for_a_server_that_no_known_file_names_goes_to_the_cluster(listener):
    lightkube = pytest.importorskip("lightkube")
    kr8s = pytest.importorskip("kr8s")
    from lightkube.resources.core_v1 import Node

    models = lightkube.config.models
    settings = lightkube.KubeConfig.from_one(cluster=models.Cluster(server=listener.url), user=models.User(token="t"))
    light = lightkube.Client(settings)
    official = client.ApiClient(client.Configuration(host=listener.url))
    with Cluster() as cluster:
        assert list(light.list(Node)) == list(kr8s.api(url=listener.url).get("nodes")) == []
        official.rest_client.pool_manager.request("GET", f"{listener.url}/api/v1/nodes", timeout=1)
        cluster.actions.where("api.list").assert_count(3)
    assert not listener.was_reached()


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ThreadPool])
def test_a_job_is_guarded_for_ever_but_its_worker_is_not(decoy, pool):
    closed = threading.Event()

    def late():
        closed.wait(30)
        connect("127.0.0.1", decoy.port)

    with pool(1) as workers:

        def submit(job):
            return workers.submit(job).result if pool is ThreadPoolExecutor else workers.apply_async(job).get

        with pytest.warns(RuntimeWarning, match="outlived its test"):  # noqa: PT031
            with Cluster():
                result = submit(late)
            closed.set()
            with pytest.raises(ConnectionRefusedError, match=STOPPED):
                result()
        assert not decoy.was_reached()
        submit(late)()
        assert decoy.was_reached()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_job_in_an_older_process_is_guarded(decoy):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        pool.submit(int).result()
        with Cluster(), pytest.raises(ConnectionRefusedError, match=STOPPED):
            pool.submit(connect, "127.0.0.1", decoy.port).result()
    assert not decoy.was_reached()


def test_a_subprocess_of_a_thread_that_was_left_behind_does_not_get_the_users_kubeconfig(decoy, in_thread):
    closed = threading.Event()
    show = [sys.executable, "-S", "-c", "import os; print(open(os.environ['KUBECONFIG']).read())"]
    with Cluster():
        result = in_thread(lambda: closed.wait(30) and subprocess.check_output(show))
    closed.set()
    assert b"kube-harness.invalid" in result()


def test_a_subprocess_with_an_environment_of_its_own_does_not_fall_back_on_the_home(cluster):
    show = [sys.executable, "-S", "-c", "import os; print(os.environ['KUBECONFIG'])"]
    assert subprocess.check_output(show, env={}, text=True).strip() == os.environ["KUBECONFIG"]


@pytest.mark.parametrize("name", ["KUBECONFIG", "KUBERNETES_SERVICE_HOST"])
def test_an_environment_that_was_copied_before_the_test_does_not_lead_a_subprocess_out(name, monkeypatch, tmp_path):
    users = {"KUBECONFIG": str(tmp_path / "production"), "KUBERNETES_SERVICE_HOST": "production.invalid"}
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "other"))
    monkeypatch.setenv(name, users[name])
    copied = {"KUBECONFIG": "unrelated", name: users[name]}
    show = [sys.executable, "-S", "-c", f"import os; print(os.environ['{name}'])"]
    with Cluster():
        assert subprocess.check_output(show, env=copied, text=True).strip() == os.environ[name]
        assert subprocess.check_output(show, env={"KUBECONFIG": "own", name: "own"}, text=True).strip() == "own"


def test_a_library_that_has_changed_fails_closed(tmp_path):
    (tmp_path / "httpcore.py").write_text("__version__ = '9.0'\nclass ConnectionPool: pass")
    program = """if True:
        import httpcore, harness
        for attempt in range(2):
            try:
                harness.Cluster().__enter__()
            except harness.Unsupported as error:
                print(error)
    """
    lines = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).splitlines()
    assert len(lines) == 2
    assert "can't keep httpcore 9.0 away from real clusters" in lines[1]
    assert 'ConnectionPool has no attribute "handle_request"' in lines[1]


def test_a_client_keeps_its_cluster_alive():
    apps = client.AppsV1Api(Cluster().client())
    gc.collect()
    apps.create_namespaced_deployment("default", make.deployment("web"))
    assert apps.list_namespaced_replica_set("default").items
