from contextlib import nullcontext

import pytest
from kubernetes import client


@pytest.mark.parametrize(("value", "holds"), [({"on": [True]}, True), ({"on": [1]}, False), ({"on": []}, False)])
def test_a_test_operation_tells_true_from_one_at_any_depth(cluster, value, holds):
    cluster.apply({"kind": "ControllerRevision", "metadata": {"name": "a"}, "revision": 1, "data": {"on": [True]}})
    patch = [{"op": "test", "path": "/data", "value": value}, {"op": "replace", "path": "/revision", "value": 2}]
    with nullcontext() if holds else pytest.raises(client.ApiException, match="422"):
        client.AppsV1Api().patch_namespaced_controller_revision("a", "default", patch)
    assert cluster.get("ControllerRevision", "a")["revision"] == (2 if holds else 1)
