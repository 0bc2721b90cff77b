from pathlib import Path

import pytest
from previews import PreviewController

from harness import ApiError, make

PREVIEW = {"apiVersion": "example.com/v1", "kind": "Preview", "metadata": {"name": "pr-7"}, "spec": {"image": "shop:7"}}


@pytest.fixture(autouse=True)
def operator(cluster):
    cluster.apply(make.nodes(1), Path(__file__).with_name("preview_crd.yaml"))
    cluster.install(PreviewController())


def phase(cluster):
    return cluster.get("Preview", "pr-7")["status"]["phase"]


def test_a_preview_starts_and_expires_after_a_day(cluster):
    cluster.image("shop:*", ready_after=30)
    cluster.apply(PREVIEW)

    cluster.settle()
    assert phase(cluster) == "Starting"
    cluster.advance(30)
    assert phase(cluster) == "Ready"
    cluster.advance("1d")
    assert (phase(cluster), cluster.list("Pod")) == ("Expired", [])


def test_a_failed_write_is_retried(cluster):
    cluster.react("api.create", kind="Deployment", times=2, raises=ApiError(503))
    cluster.apply(PREVIEW)

    cluster.advance(1)

    assert phase(cluster) == "Ready"


def test_its_pods_go_with_it(cluster):
    cluster.apply(PREVIEW)
    cluster.settle()
    assert len(cluster.list("Pod")) == 1

    cluster.delete("Preview", "pr-7")
    cluster.settle()

    assert cluster.list("Pod") == []
