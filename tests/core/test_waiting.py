import asyncio
import threading

import pytest

from harness import NotFound, WaitTimeout, make


@pytest.mark.cluster(pace=10)
def test_with_a_pace_run_until_waits_for_another_thread(cluster):
    threading.Timer(0.02, cluster.apply, [make.pod("late")]).start()
    cluster.run_until(lambda: cluster.list("Pod"))
    assert cluster.get("Pod", "late")


def test_without_a_pace_a_timeout_mentions_the_threads(cluster):
    timer = threading.Timer(60, print)
    timer.start()
    with pytest.raises(WaitTimeout, match=r"other threads are running.*pace="):
        cluster.run_until(lambda: False)
    timer.cancel()


async def test_wait_for_refuses_an_async_predicate(cluster):
    async def never():
        return False

    with pytest.raises(TypeError, match="plain function"):
        await cluster.wait_for(never)


@pytest.mark.cluster(freeze_time=True)
async def test_sleeping_tasks_do_not_run_the_clock_past_what_is_waited_for(cluster):
    async def operator():
        for number in range(100):
            await asyncio.sleep(60)
            cluster.apply(make.pod(f"pod-{number}"))

    task = asyncio.create_task(operator())
    await cluster.wait_for(lambda: cluster.list("Pod"))
    task.cancel()
    assert cluster.now.minute == len(cluster.list("Pod")) == 1


@pytest.mark.parametrize(
    ("name", "hint"), [("wbe", '"default/web"'), ("dns", '"kube-system/dns"'), ("default/web", "separately")]
)
def test_a_missing_object_gets_a_suggestion(cluster, name, hint):
    cluster.apply(make.pod("web"), make.pod("dns", namespace="kube-system"))
    with pytest.raises(NotFound, match=f"not found.*{hint}"):
        cluster.get("Pod", name)
