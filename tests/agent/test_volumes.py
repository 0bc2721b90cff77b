"""Volumes are blobs that follow their sources, and a pod waits for what it needs."""

import pytest

from harness import PluginError
from tests.agent.helpers import NODE, container, events, first, is_ready, run, state

FOLDER = "/var/lib/kubelet/pods/default_web/volumes/v/"


def source(kind, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": "s"}, **fields}


CONFIG = source("ConfigMap", data={"a": "1", "b": "2"})
SECRET = source("Secret", data={"key": "aHVudGVyMg=="})
CLAIM = source(
    "PersistentVolumeClaim", spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
)


def mounted(cluster):
    return {
        path.removeprefix(FOLDER): text for path, text in cluster.node(NODE).files.items() if path.startswith(FOLDER)
    }


def test_a_config_map_volume_follows_its_source_and_restarts_nothing(cluster):
    cluster.apply(CONFIG)
    run(cluster, volumes=[{"name": "v", "configMap": {"name": "s"}}])
    assert mounted(cluster) == {"a": "1", "b": "2"}
    commands_so_far = len(cluster.actions.where("agent.command"))

    cluster.patch("ConfigMap", "s", {"data": {"a": "9", "b": None}})
    cluster.settle()
    assert mounted(cluster) == {"a": "9"}

    cluster.delete("ConfigMap", "s")
    cluster.settle()
    assert mounted(cluster) == {"a": "9"}
    cluster.actions.where("agent.command").assert_count(commands_so_far)


def test_a_projected_volume_joins_its_sources(cluster):
    cluster.apply(CONFIG, SECRET)
    memory = {"containerName": "web", "resource": "limits.memory", "divisor": "1Mi"}
    downward = [
        {"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}},
        {"path": "mem", "resourceFieldRef": memory},
    ]
    sources = [
        {"configMap": {"name": "s", "items": [{"key": "a", "path": "conf/a", "mode": 0o400}]}},
        {"secret": {"name": "s"}},
        {"secret": {"name": "absent", "optional": True}},
        {"downwardAPI": {"items": downward}},
    ]
    web = container("web", resources={"limits": {"memory": "1Gi"}})
    run(cluster, containers=[web], volumes=[{"name": "v", "projected": {"sources": sources}}])
    cluster.patch("Pod", "web", {"metadata": {"labels": {"tier": "front", "app": "web"}}})
    cluster.settle()

    assert mounted(cluster) == {"conf/a": "1", "key": "hunter2", "labels": 'app="web"\ntier="front"', "mem": "1024"}
    assert cluster.node(NODE).files.mode(f"{FOLDER}conf/a") == 0o400


@pytest.mark.parametrize(
    ("volume", "needed", "message"),
    [
        ({"configMap": {"name": "s"}}, CONFIG, 'configmap "s" not found'),
        ({"secret": {"secretName": "s"}}, SECRET, 'secret "s" not found'),
        ({"persistentVolumeClaim": {"claimName": "s"}}, CLAIM, 'persistentvolumeclaim "s" not found'),
    ],
)
def test_a_pod_waits_for_the_source_of_a_volume(cluster, volume, needed, message):
    run(cluster, volumes=[{"name": "v", **volume}])
    assert state(first(cluster)) == "ContainerCreating"
    assert events(cluster)["FailedMount"] == f'MountVolume.SetUp failed for volume "v" : {message}'

    cluster.apply(needed)
    cluster.settle()
    assert is_ready(cluster)


def test_a_container_waits_for_its_variables(cluster):
    variable = {"name": "C", "valueFrom": {"configMapKeyRef": {"name": "s", "key": "c"}}}
    run(cluster, containers=[container("web", envFrom=[{"secretRef": {"name": "s"}}], env=[variable])])
    assert first(cluster)["state"] == {
        "waiting": {"reason": "CreateContainerConfigError", "message": 'secret "s" not found'}
    }

    cluster.apply(SECRET, CONFIG)
    cluster.settle()
    assert first(cluster)["state"]["waiting"]["message"] == "couldn't find key c in ConfigMap default/s"

    cluster.patch("ConfigMap", "s", {"data": {"c": "3"}})
    cluster.settle()
    assert is_ready(cluster)


def test_a_blob_that_cannot_be_written_is_a_failed_mount(cluster):
    cluster.apply(SECRET)
    cluster.react("agent.write_blob", times=1, raises=PluginError("disk full"))
    run(cluster, volumes=[{"name": "v", "secret": {"secretName": "s"}}])
    assert "disk full" in events(cluster)["FailedMount"]
    assert not is_ready(cluster)

    cluster.advance(1)
    assert (is_ready(cluster), mounted(cluster)) == (True, {"key": "hunter2"})


def test_a_volume_that_nothing_mounts_is_skipped(cluster):
    run(cluster, mounted=False, volumes=[{"name": "v", "configMap": {"name": "missing"}}])

    assert state(first(cluster)) == "running"
