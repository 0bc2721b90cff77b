"""`react(delay=...)`, for each kind of caller."""

import asyncio
import threading
import time

import pytest
import requests
from kubernetes import client
from kubernetes_asyncio import client as aio
from urllib3.exceptions import ReadTimeoutError

from harness import ApiError, Controller, Unsupported, make


def create(name="slow", **options):
    return client.CoreV1Api().create_namespaced_config_map("default", make.config_map(name), **options)


async def create_async(name="slow", **options):
    async with aio.ApiClient() as own:
        return await aio.CoreV1Api(own).create_namespaced_config_map("default", make.config_map(name), **options)


def names(cluster):
    return [each.name for each in cluster.list("ConfigMap", "default") if each.name != "kube-root-ca.crt"]


def elapsed(cluster):
    return cluster.now.minute * 60 + cluster.now.second


def on_two_threads():
    for name in ("slow", "quick"):
        threading.Thread(target=create, args=[name]).start()


async def in_two_tasks():
    await asyncio.gather(create_async("slow"), create_async("quick"))


@pytest.mark.parametrize("function", [on_two_threads, in_two_tasks])
def test_a_programs_request_is_carried_out_later_while_others_go_on(cluster, function):
    cluster.react("api.create", name="slow", delay="30s")
    program = cluster.start(function)

    cluster.advance("29s")
    assert names(cluster) == ["quick"]
    cluster.advance("1s")
    assert names(cluster) == ["quick", "slow"]

    action = program.actions.where(name="slow").assert_once()
    assert (action.delay, action.failed, action.outcome.name) == (30, False, "slow")
    assert not program.is_running


def test_a_request_that_meets_its_clients_timeout_is_not_carried_out(cluster):
    async def impatient():
        with pytest.raises(TimeoutError):
            await create_async("b", _request_timeout=5)
        return time.time()

    cluster.react("api.create", kind="ConfigMap", delay="30s")
    with pytest.raises(ReadTimeoutError):
        create("a", _request_timeout=10)
    assert elapsed(cluster) == 10

    program = cluster.start(impatient)
    cluster.advance("1m")

    assert program.result % 60 == 15
    assert not names(cluster)
    cluster.actions.where("api.create", actor="client", failed=True).assert_count(2)


@pytest.mark.parametrize("end", ["kill", "disconnect"])
@pytest.mark.parametrize("function", [create, create_async])
def test_nor_is_one_whose_program_has_gone(cluster, function, end):
    cluster.react("api.create", times=1, delay="30s")
    program = cluster.start(function, restarts=True)
    cluster.advance("10s")

    getattr(program, end)()
    cluster.advance("1m")

    assert not names(cluster)
    assert program.actions.assert_once().failed


def test_delays_add_up_and_no_reactor_is_asked_twice(cluster):
    before = cluster.react("api.create", actor="client")
    cluster.react("api.create", delay=10)
    cluster.react("api.create", delay=20, times=1, raises=ApiError(500))
    after = cluster.react("api.create", actor="client")

    with pytest.raises(client.ApiException, match="500"):
        create()
    create()

    assert elapsed(cluster) == 40
    assert (len(before.actions), len(after.actions)) == (2, 1)


def test_the_request_meets_the_cluster_as_it_is_by_then(cluster):
    cluster.react("api.create", delay="1m")
    cluster.start(create)
    cluster.settle()
    cluster.apply(make.config_map("slow"))

    with pytest.raises(client.ApiException, match="AlreadyExists"):
        cluster.advance("1m")


def test_the_deletion_of_a_collection_waits_once(cluster):
    cluster.apply(make.node("a"), make.pod("a"), make.pod("b"))
    cluster.image("*", stops_in="20s")
    cluster.settle()
    cluster.react("api.delete", name="b", delay=5)

    client.CoreV1Api().delete_collection_namespaced_pod("default")

    assert elapsed(cluster) == 5
    assert all("deletionTimestamp" in pod["metadata"] for pod in cluster.list("Pod"))


@pytest.mark.cluster(freeze_time=True)
async def test_in_frozen_time_tasks_wait_on_the_clock(cluster):
    cluster.react("api.create", name="slow", delay="2m")
    await in_two_tasks()
    assert elapsed(cluster) == 120


def test_a_client_over_https_waits_for_the_clock_and_holds_up_no_other(cluster):
    server = cluster.serve()
    script = cluster.react("api.create", name="slow", delay="1h")

    def post(name):
        url, headers = f"{server.url}/api/v1/namespaces/default/configmaps", {"Authorization": f"Bearer {server.token}"}
        requests.post(url, json=make.config_map(name), headers=headers, verify=server.certificate_authority)

    thread = threading.Thread(target=post, args=["slow"])
    thread.start()
    while not script.actions:
        time.sleep(0.001)
    post("quick")
    assert names(cluster) == ["quick"]

    cluster.advance("1h")
    thread.join()
    assert names(cluster) == ["quick", "slow"]


def test_another_thread_waits_in_wall_time_if_the_clock_stands(cluster):
    cluster.react("api.create", delay=0.01)
    thread = threading.Thread(target=create)
    thread.start()
    thread.join()
    assert (names(cluster), elapsed(cluster)) == (["slow"], 0)


@pytest.mark.parametrize(
    ("point", "fields", "text"),
    [
        ("scheduler.bind", {}, "can't hold up scheduler.bind"),
        ("api.exec", {}, "other than exec"),
        ("api.create", {"actor": "replicaset-controller"}, "take no time"),
    ],
)
def test_what_cannot_wait_is_refused(cluster, point, fields, text):
    with pytest.raises(Unsupported, match=text):
        cluster.react(point, delay=1, **fields)


def test_so_is_a_reconcilers_request(cluster):
    class Copier(Controller):
        kind = "Secret"

        def reconcile(self, secret):
            create()

    cluster.install(Copier())
    cluster.react("api.create", delay=1)
    cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}})

    with pytest.raises(RuntimeError, match="can't be delayed") as raised:
        cluster.settle()
    with pytest.raises(RuntimeError) as kept:
        cluster.__exit__(None, None, None)
    assert kept.value is raised.value
