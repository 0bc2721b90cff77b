import importlib
import socket
import threading

import pytest
from kubernetes import client

from harness import make
from tests.conformance.check_api.connection import Server


@pytest.fixture
def core(cluster):
    return client.CoreV1Api()


@pytest.fixture
def https(kubeconfig):
    """`https.request(method, path, body, headers)`, with no Kubernetes client in between."""
    return Server(kubeconfig)


@pytest.fixture
def web(cluster):
    """A running pod."""
    cluster.apply(make.node("node-0"), make.pod("web", node="node-0"))
    cluster.settle()


@pytest.fixture(params=["kubernetes.aio", "kubernetes_asyncio"])
def aio(request):
    """Each asynchronous client that is installed."""
    package = pytest.importorskip(request.param)
    for name in ("client", "config", "stream", "watch"):
        importlib.import_module(f"{request.param}.{name}")
    return package


class Listener:
    """A loopback port that stands for somebody's real cluster."""

    def __init__(self, listening):
        self._socket = listening
        self._socket.setblocking(False)
        self.port = listening.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def was_reached(self):
        try:
            self._socket.accept()[0].close()
        except BlockingIOError:
            return False
        return True


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield Listener(listening)


@pytest.fixture
def in_thread():
    """Starts a function on a thread, and gives a function that waits for its result."""

    def start(work):
        outcome = {}

        def run():
            try:
                outcome["value"] = work()
            except BaseException as error:
                outcome["error"] = error

        thread = threading.Thread(target=run, daemon=True)
        thread.start()

        def result():
            thread.join(30)
            assert not thread.is_alive(), "the thread hangs"
            if "error" in outcome:
                raise outcome["error"]
            return outcome["value"]

        return result

    return start
