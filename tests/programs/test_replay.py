"""One seed gives one run, and other seeds give other interleavings."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from kubernetes import client
from kubernetes_asyncio import client as async_client

from harness import Cluster, make

ROOT = Path(__file__).parents[2]


def increment():
    api = client.CoreV1Api()
    count = int(api.read_namespaced_config_map("counter", "default").data["n"])
    api.patch_namespaced_config_map("counter", "default", {"data": {"n": str(count + 1)}})


def on_threads():
    for _ in range(2):
        threading.Thread(target=increment).start()


async def in_tasks():
    async def increment(api):
        count = int((await api.read_namespaced_config_map("counter", "default")).data["n"])
        await api.patch_namespaced_config_map("counter", "default", {"data": {"n": str(count + 1)}})

    async with async_client.ApiClient() as api_client:
        await asyncio.gather(*(increment(async_client.CoreV1Api(api_client)) for _ in range(2)))


def count_under(seed, function):
    with Cluster(seed=seed) as cluster:
        cluster.apply(make.config_map("counter", {"n": "0"}))
        cluster.start(function)
        cluster.settle()
        return cluster.get("ConfigMap", "counter")["data"]["n"]


@pytest.mark.parametrize("function", [on_threads, in_tasks])
def test_seeds_find_a_lost_update_and_replay_it(function):
    counts = [count_under(seed, function) for seed in range(12)]
    assert set(counts) == {"1", "2"}
    assert counts == [count_under(seed, function) for seed in range(12)]


def test_an_operator_gives_one_log_whatever_the_hash_seed():
    def digests(hash_seed):
        command = [sys.executable, "-m", "tests.programs.replay", "--runs=2", "--only=kopf"]
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return json.loads(subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, check=True).stdout)

    first = digests("1")
    assert all(len(each) == 1 for each in first.values())
    assert first == digests("2")
