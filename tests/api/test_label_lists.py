"""Lists by label are answered from an index, which must follow every kind of change."""

import pytest

from harness import ApiError, make


def labelled(name, namespace="default", **labels):
    return {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
    }


def test_a_list_by_label_follows_the_store(cluster):
    def names(selector, namespace=None):
        return [each.name for each in cluster.list("ConfigMap", namespace, labels=selector)]

    cluster.apply(make.namespace("other"), labelled("c", "other", app="x"))
    cluster.apply(labelled("b", app="x", tier="web"), labelled("a", app="y", tier="web"))
    assert names("app=x") == ["b", "c"]
    assert names("app=x", "other") == ["c"]
    assert names("app in (y, x, x),tier=web") == ["a", "b"]

    cluster.patch("ConfigMap", "a", {"metadata": {"labels": {"app": "x"}}})
    cluster.delete("ConfigMap", "b")
    with pytest.raises(ApiError):
        cluster.apply(labelled("undone", app="y"), labelled("Not a name"))

    assert names("app=x") == ["a", "c"]
    assert names("app=y") == []
