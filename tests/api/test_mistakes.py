"""Slips in plugins and reactors are named, and store nothing."""

import pytest

from harness import make
from harness.cluster import wiring_of


def test_a_pod_is_bound_to_the_name_of_a_node(cluster):
    pod, node = cluster.apply(make.pod("a"), make.node("a"))
    with pytest.raises(TypeError, match=r"node\.name"):
        wiring_of(cluster).api.bind(pod, node)
    with pytest.raises(TypeError, match="expected an object"):
        wiring_of(cluster).api.delete("a")
    assert "nodeName" not in cluster.get("Pod", "a")["spec"]


def test_what_stands_in_for_a_components_write_needs_a_name(cluster):
    cluster.react("api.create", kind="ReplicaSet", times=1, returns={})
    cluster.apply(make.deployment("web"))
    with pytest.raises(TypeError, match=r"api\.create"):
        cluster.settle()


def test_a_scrambled_kind_is_no_kind_that_comes_later(cluster):
    with pytest.raises(ValueError, match='no kind "Pdo"'):
        cluster.actions.where(kind="Pdo")
