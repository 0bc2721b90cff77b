"""Ordinary tests, which know nothing of faults. Each is given the code with the bug, and the mended code."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from kubernetes import client

from harness import make
from harness.kopf import operator

DEFINITION = Path(__file__).with_name("database_crd.yaml")
DATABASE = {"apiVersion": "example.com/v1", "kind": "Database", "metadata": {"name": "shop"}, "spec": {"size": "large"}}


def app(revision="1", **metadata):
    return {
        **make.config_map("shop", {"revision": revision}),
        "metadata": {"name": "shop", "labels": {"app": "shop"}, **metadata},
    }


def no_lock_is_left(cluster, migrate):
    cluster.apply(make.config_map("schema"))
    with suppress(client.ApiException):  # A migration may fail.
        migrate(client.CoreV1Api())
    assert not cluster.list("Secret")


def two_copies_take_two_ports(cluster, take_port):
    cluster.apply(make.config_map("ports"))
    cluster.start(partial(take_port, "a", starts_after=0), name="a")
    cluster.start(partial(take_port, "b", starts_after=20), name="b")
    cluster.advance("1m")
    assert sorted(cluster.get("ConfigMap", "ports")["data"].values()) == ["8000", "8001"]


def an_app_has_one_worker(cluster, main):
    cluster.start(main)
    for revision in ("1", "2"):
        cluster.apply(app(revision))
        cluster.advance("1m")
    assert len(cluster.list("Pod")) == 1


def a_copy_goes_with_its_source(cluster, main):
    cluster.apply(app())
    cluster.start(main)
    cluster.advance("1m")
    assert cluster.list("Secret")

    cluster.delete("ConfigMap", "shop")
    cluster.advance("1m")
    assert not cluster.list("Secret")


def a_new_owner_keeps_its_volume(cluster, main):
    def volumes():
        return {claim.uid for claim in cluster.list("PersistentVolumeClaim")}

    cluster.apply(app(finalizers=["example.com/volume"]))
    cluster.start(main)
    cluster.run_until(volumes)
    cluster.delete("ConfigMap", "shop")
    cluster.run_until(lambda: not cluster.list("ConfigMap", labels="app") and not volumes())

    cluster.apply(app(finalizers=["example.com/volume"]))
    cluster.run_until(volumes)
    before = volumes()
    cluster.advance("5m")
    assert volumes() == before


def server_and_client_share_a_password(cluster, registry):
    cluster.apply(DEFINITION, DATABASE)
    cluster.start(operator(registry=registry))
    cluster.advance("10s")
    assert cluster.get("Secret", "shop-server")["data"] == cluster.get("Secret", "shop-client")["data"]


def a_deleted_database_is_unlisted(cluster, registry):
    cluster.apply(DEFINITION, DATABASE, make.config_map("directory"))
    cluster.start(operator(registry=registry))
    cluster.advance("10s")
    assert cluster.get("ConfigMap", "directory")["data"] == {"shop": "listed"}

    cluster.delete("Database", "shop")
    cluster.advance("10s")
    assert not cluster.get("ConfigMap", "directory").get("data")


def the_settings_are_replaced(cluster, registry):
    cluster.apply(DEFINITION, DATABASE, {**make.config_map("shop", {"size": "small"}), "immutable": True})
    cluster.start(operator(registry=registry))
    cluster.advance("10s")
    assert cluster.get("ConfigMap", "shop")["data"] == {"size": "large"}
