"""An informer on threads. They run one at a time, in an order that the seed decides."""

import pytest
from secret_mirror import main

from harness import ApiError, make


@pytest.fixture(autouse=True)
def mirror(cluster):
    cluster.apply(make.namespace("backup"))
    return cluster.start(main)


def secret(name, value):
    metadata = {"name": name, "labels": {"mirror": "true"}}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"key": value}}


def copies(cluster):
    return {each.name: each["data"]["key"] for each in cluster.list("Secret", "backup")}


@pytest.mark.seed_sweep(5)
def test_the_latest_value_wins_in_any_interleaving(cluster):
    cluster.settle()
    for value in ("MQ==", "Mg==", "Mw=="):
        cluster.apply(secret("a", value), secret("b", value))
    cluster.settle()

    assert copies(cluster) == {"a": "Mw==", "b": "Mw=="}


def test_a_failed_copy_is_retried_by_a_timer(cluster):
    cluster.react("api.create", namespace="backup", kind="Secret", times=1, raises=ApiError(500))
    cluster.apply(secret("a", "MQ=="))

    cluster.advance("14s")
    assert copies(cluster) == {}
    cluster.advance("1s")
    assert copies(cluster) == {"a": "MQ=="}


def test_a_deletion_that_it_did_not_see_is_caught_up(cluster, mirror):
    cluster.apply(secret("a", "MQ=="))
    cluster.settle()

    mirror.disconnect()
    cluster.delete("Secret", "a")
    cluster.advance("1m")
    assert copies(cluster) == {"a": "MQ=="}

    mirror.reconnect()
    cluster.run_until(lambda: not copies(cluster))
