"""Resizing in place, and ephemeral containers."""

import pytest
from kubernetes import client

from harness import ApiError, make
from tests.agent.helpers import NODE, commands, condition, container, events, first, run, state, status


def sized(cpu, **fields):
    return container("main", resources={"requests": {"cpu": cpu}}, **fields)


def resize(cluster, cpu, name="web"):
    if not hasattr(client.CoreV1Api, "patch_namespaced_pod_resize"):
        pytest.skip("this version of the official client can't resize a pod")
    patch = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]}}
    client.CoreV1Api(cluster.client()).patch_namespaced_pod_resize(name, "default", patch)
    cluster.settle()


def cpu_of(cluster, name="web"):
    """What is allocated, and what the container has."""
    entry = first(cluster, name)
    return entry["allocatedResources"]["cpu"], entry["resources"]["requests"]["cpu"]


def resize_conditions(cluster):
    return {it["type"]: it.get("reason") for it in status(cluster)["conditions"] if "Resize" in it["type"]}


def debug(cluster, *containers):
    patch = {"spec": {"ephemeralContainers": list(containers)}}
    client.CoreV1Api().patch_namespaced_pod_ephemeralcontainers("web", "default", patch)


def test_a_container_is_resized_without_a_restart(cluster):
    run(cluster, containers=[sized("1")])
    resize(cluster, "2")

    assert (cpu_of(cluster), first(cluster)["restartCount"], resize_conditions(cluster)) == (("2", "2"), 0, {})
    assert status(cluster)["observedGeneration"] == 2
    assert '"cpu":"2"' in events(cluster)["ResizeCompleted"]


def test_a_resize_policy_restarts_the_container(cluster):
    cluster.image("main", stops_in=5)
    run(cluster, containers=[sized("1", resizePolicy=[{"resourceName": "cpu", "restartPolicy": "RestartContainer"}])])
    resize(cluster, "2")
    assert (cpu_of(cluster), resize_conditions(cluster)) == (("2", "1"), {"PodResizeInProgress": None})
    assert events(cluster)["Killing"] == "Container main resize requires restart"

    cluster.advance(5)
    assert (cpu_of(cluster), first(cluster)["restartCount"], resize_conditions(cluster)) == (("2", "2"), 1, {})


@pytest.mark.parametrize("makes_room", ["delete", "shrink", "grow"])
def test_a_deferred_resize_happens_when_there_is_room(cluster, makes_room):
    run(cluster, containers=[sized("10")])
    run(cluster, "other", containers=[sized("20")])
    resize(cluster, "20")
    assert (cpu_of(cluster), resize_conditions(cluster)) == (("10", "10"), {"PodResizePending": "Deferred"})
    assert "requested: 20000, used: 20000, capacity: 32000" in condition(cluster, "PodResizePending")["message"]

    with cluster.fork() as fork:
        if makes_room == "delete":
            fork.delete("Pod", "other")
        elif makes_room == "shrink":
            resize(fork, "1", "other")
        else:
            fork.patch("Node", NODE, {"status": {"allocatable": {"cpu": "40"}}})
        fork.settle()
        assert (cpu_of(fork), resize_conditions(fork)) == (("20", "20"), {})


def test_an_infeasible_resize_can_be_taken_back(cluster):
    run(cluster, containers=[sized("1")])
    resize(cluster, "100")
    assert resize_conditions(cluster) == {"PodResizePending": "Infeasible"}

    resize(cluster, "1")
    assert (cpu_of(cluster), resize_conditions(cluster)) == (("1", "1"), {})


def test_the_scheduler_counts_what_a_pod_holds(cluster):
    run(cluster, containers=[sized("20")])
    resize(cluster, "100")
    cluster.apply(make.pod("fits", cpu=10), make.pod("waits", cpu=15))
    cluster.settle()
    assert [status(cluster, name)["phase"] for name in ("fits", "waits")] == ["Running", "Pending"]

    resize(cluster, "1")
    cluster.advance(10)
    assert status(cluster, "waits")["phase"] == "Running"


def test_a_quota_refuses_a_resize(cluster):
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"cpu": "2"}}}
    cluster.apply(quota)
    run(cluster, containers=[sized("1")])

    with pytest.raises(client.ApiException, match="exceeded quota"):
        resize(cluster, "3")


def test_an_ordinary_update_cannot_resize(cluster):
    run(cluster, containers=[sized("1")])

    with pytest.raises(ApiError, match="pod updates may not change fields"):
        cluster.patch("Pod", "web", {"spec": {"containers": [sized("2")]}})


def test_an_ephemeral_container_runs_once_and_leaves_the_pod_ready(cluster):
    cluster.image("shell", runs_for=5, exit_code=1, logs="looking around")
    run(cluster)
    debug(cluster, container("shell"))
    assert state(status(cluster)["ephemeralContainerStatuses"][0]) == "running"

    cluster.advance("10m")
    assert state(status(cluster)["ephemeralContainerStatuses"][0]) == "Error"
    assert condition(cluster, "Ready")["status"] == "True"
    assert commands(cluster) == [("start", "main", 0), ("start", "shell", 0)]
    assert client.CoreV1Api().read_namespaced_pod_log("web", "default", container="shell") == "looking around\n"


def test_an_ephemeral_container_is_stopped_with_its_pod(cluster):
    run(cluster, restartPolicy="Never")
    debug(cluster, container("shell"))
    cluster.pod("web").complete()
    cluster.settle()

    (shell,) = status(cluster)["ephemeralContainerStatuses"]
    assert (status(cluster)["phase"], shell["state"]["terminated"]["exitCode"]) == ("Succeeded", 143)


def test_a_test_can_end_an_ephemeral_container(cluster):
    run(cluster)
    debug(cluster, container("shell"))
    cluster.pod("web").complete(container="shell")
    cluster.settle()

    assert state(status(cluster)["ephemeralContainerStatuses"][0]) == "Completed"
