"""Programs beside real sockets, and beside loops that modules keep on threads."""

import asyncio
import functools
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.pool import ThreadPool
from urllib.request import urlopen

import aiohttp
import pytest

from harness import Cluster, Stuck


class Slow(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.1)
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *args):
        pass


@pytest.fixture
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


async def fetch(url):
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(30)) as session, session.get(url) as response:
        return await response.text()


@pytest.mark.parametrize("get", [fetch, lambda url: urlopen(url).read().decode()])
def test_a_real_server_answers_in_no_virtual_time(url, cluster, get):
    program = cluster.start(lambda: get(url))
    cluster.settle()
    assert program.result == "ok"


@pytest.mark.cluster(freeze_time=True)
async def test_frozen_time_does_not_jump_past_a_real_answer(url, cluster):
    start = cluster.now
    assert await fetch(url) == "ok"
    assert cluster.now == start


def test_a_health_endpoint_does_not_hold_up_the_clock(cluster):
    def operator():
        with ThreadingHTTPServer(("127.0.0.1", 0), Slow) as server:
            threading.Thread(target=server.serve_forever).start()
            time.sleep(30 * 86400)
            server.shutdown()

    program = cluster.start(operator)
    cluster.advance("30d")
    assert not program.is_running


class BlockingFace:
    """As libraries have: one loop, on a thread that is started at first need."""

    loop = None

    def call(self, coroutine):
        if self.loop is None:
            self.loop = asyncio.new_event_loop()
            threading.Thread(target=self.loop.run_forever, daemon=True).start()
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop).result()


def nap_in_a_program(face):
    with Cluster() as cluster:
        program = cluster.start(lambda: face.call(asyncio.sleep(3600, "rested")))
        cluster.advance(3599)
        assert program.is_running
        cluster.advance(1)
        assert program.result == "rested"


def test_a_blocking_face_that_an_earlier_program_started():
    face = BlockingFace()
    nap_in_a_program(face)
    nap_in_a_program(face)
    face.loop.close()


def test_a_blocking_face_from_before_the_test_is_borrowed_and_given_back():
    face = BlockingFace()
    face.call(asyncio.sleep(0))
    nap_in_a_program(face)
    with Cluster() as cluster, cluster.freeze_time():
        face.call(asyncio.sleep(3600))
        assert cluster.now.hour == 1
    assert face.call(asyncio.sleep(0.001, "real again")) == "real again"
    face.loop.call_soon_threadsafe(face.loop.stop)


def serve_on_a_thread(port):
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", port), Slow).serve_forever).start()


async def serve_on_a_loop(port):
    await asyncio.start_server(print, "127.0.0.1", port)
    await asyncio.Future()


def serve_by_hand(port):
    listener = socket.create_server(("127.0.0.1", port))
    while True:
        listener.accept()


@pytest.mark.parametrize("serve", [serve_on_a_thread, serve_on_a_loop, serve_by_hand])
def test_a_programs_port_is_free_once_it_has_ended(cluster, serve):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    program = cluster.start(lambda: serve(address[1]))
    cluster.settle()

    program.restart()
    cluster.settle()
    assert program.is_running

    program.kill()
    socket.create_server(address).close()


def test_one_program_calls_anothers_server_with_a_blocking_client(cluster):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    cluster.start(lambda: serve_on_a_thread(port))
    cluster.settle()

    patient = cluster.start(lambda: urlopen(f"http://127.0.0.1:{port}").read())
    cluster.advance(1)
    assert patient.result == b"ok"

    cluster.start(lambda: urlopen(f"http://127.0.0.1:{port}", timeout=0.05))
    with pytest.raises(TimeoutError):
        cluster.advance(1)


def test_a_thread_pool_of_multiprocessing_is_on_the_clock(cluster):
    def nap_twice_at_once():
        with ThreadPool(2) as pool:
            pool.map(lambda seconds: time.sleep(seconds), [60, 60])

    program = cluster.start(nap_twice_at_once)
    cluster.advance(59)
    assert program.is_running
    cluster.advance(1)
    assert not program.is_running


def test_a_pool_whose_threads_ended_with_an_earlier_life_says_so(cluster):
    pool = functools.cache(lambda: ThreadPool(1))
    program = cluster.start(lambda: pool().apply(int))
    cluster.settle()
    program.restart()
    with pytest.raises(Stuck, match="waits for a thread that is not its own"):
        cluster.settle()
    pool()._cache.clear()
    pool().terminate()
