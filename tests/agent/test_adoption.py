"""Pods that were running before the agents met them: loaded ones, and those of a fork."""

import math

import pytest
from kubernetes import client

from harness import NotSimulatedWarning, make
from tests.agent.helpers import NODE, commands, first, is_ready, run, running, state, status, taints


def test_a_loaded_pod_keeps_its_status_and_gets_no_command(cluster):
    (loaded,) = cluster.load(running("web"))
    cluster.advance("1h")
    assert cluster.node(NODE).units["default_web_main.service"].active
    cluster.node(NODE).restart_agent()
    cluster.patch("Pod", "web", {"metadata": {"labels": {"seen": "yes"}}})
    cluster.settle()

    assert status(cluster) == loaded["status"]
    cluster.actions.where("*", actor="agent").assert_none()


def test_a_loaded_pod_carries_on_from_its_status(cluster):
    cluster.load(running("web", spec={"volumes": [{"name": "v", "secret": {"secretName": "not-in-the-dump"}}]}))
    cluster.pod("web").crash()
    cluster.settle()

    assert (first(cluster)["restartCount"], status(cluster)["podIP"]) == (4, "10.244.0.2")
    assert first(cluster)["lastState"]["terminated"]["startedAt"] == "2024-12-01T00:00:00Z"


def test_a_loaded_pod_is_stopped_when_it_is_deleted(cluster):
    cluster.image("web", stops_in=5)
    cluster.load(make.pod("web", node=NODE, image="web") | {"status": {"phase": "Running"}})
    cluster.delete("Pod", "web")
    cluster.advance(4)
    assert status(cluster) == {"phase": "Running"}

    cluster.advance(1)
    assert (cluster.list("Pod"), commands(cluster)) == ([], [("stop", "main", 0)])


def test_a_loaded_pod_that_is_terminating_goes_when_its_time_is_up(cluster):
    pod = running("web")
    pod["metadata"] |= {"deletionTimestamp": "2025-01-01T00:00:20Z", "deletionGracePeriodSeconds": 30}
    cluster.load(pod)
    cluster.advance(19)
    assert is_ready(cluster)

    cluster.advance(1)
    assert (cluster.list("Pod"), commands(cluster)) == ([], [])


def test_a_loaded_crash_loop_stays_as_it_was_until_the_node_reboots(cluster):
    pod = running("web")
    pod["status"]["containerStatuses"][0] |= {"ready": False, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}
    cluster.load(pod)
    cluster.node(NODE).restart_agent()
    with pytest.warns(NotSimulatedWarning, match="default/web will not leave CrashLoopBackOff"):
        cluster.advance("1h")
    assert state(first(cluster)) == "CrashLoopBackOff"

    cluster.node(NODE).reboot()
    cluster.settle()
    assert state(first(cluster)) == "running"


def job_pod():
    pod = running("report", spec={"restartPolicy": "Never"})
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "report", "uid": "1", "controller": True}
    pod["metadata"]["ownerReferences"] = [owner]
    return pod


@pytest.mark.cluster(controllers=False)
def test_a_loaded_jobs_pod_warns_that_it_will_not_finish(cluster):
    cluster.load(job_pod())
    cluster.advance(299)

    with pytest.warns(NotSimulatedWarning, match="default/report will not finish by itself"):
        cluster.advance(1)


@pytest.mark.cluster(controllers=False)
def test_a_loaded_jobs_pod_may_be_meant_to_run_on(cluster):
    cluster.image("report", runs_for=math.inf)
    cluster.load(job_pod())
    cluster.advance("1h")

    assert status(cluster, "report")["phase"] == "Running"


def test_a_script_that_would_end_a_loaded_container_warns_whichever_comes_first(cluster):
    with cluster.fork() as fork:
        fork.load(running("web"))
        with pytest.warns(NotSimulatedWarning, match="only from its next start"):
            fork.image("web", runs_for=5)

    cluster.image("web", runs_for=5)
    cluster.load(running("web"))
    with pytest.warns(NotSimulatedWarning, match="only from its next start"):
        cluster.settle()


def test_a_fork_does_not_take_the_originals_own_pods_for_loaded_ones(cluster):
    run(cluster)
    with cluster.fork() as fork:
        fork.image("web", runs_for=5)
        fork.advance("1h")
        assert first(fork)["restartCount"] == 0


@pytest.mark.parametrize("way_back", ["recover", "patch"])
def test_a_node_that_is_loaded_as_unreachable_has_failed(cluster, way_back):
    dark = make.node("dark")
    ready = dark["status"]["conditions"]
    dark["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    cluster.load(dark, running("web", node="dark"))
    cluster.delete("Pod", "web")
    cluster.advance("1h")
    assert len(cluster.list("Pod")) == 1

    if way_back == "recover":
        cluster.node("dark").recover()
    else:
        cluster.patch("Node", "dark", {"status": {"conditions": ready}})
    cluster.settle()
    assert (cluster.list("Pod"), taints(cluster, "dark")) == ([], [])


def test_a_loaded_pod_is_ready_again_when_its_node_recovers(cluster):
    cluster.load(running("web", tolerations=[{"operator": "Exists"}]))
    cluster.node(NODE).fail()
    cluster.advance(60)
    assert not is_ready(cluster)

    cluster.node(NODE).recover()
    cluster.settle()
    assert is_ready(cluster)


def test_new_pods_count_and_avoid_what_loaded_pods_have(cluster):
    cluster.load(running("old", cpu=32))
    cluster.apply(make.pod("big", node=NODE, cpu=1))
    run(cluster)

    assert status(cluster, "big")["reason"] == "OutOfcpu"
    assert status(cluster)["podIP"] == "10.244.0.3"


def test_a_fork_has_the_scripts_timers_and_nodes_of_the_original(cluster):
    cluster.image("job", runs_for=100)
    cluster.apply(make.node("dark"))
    run(cluster, "job", restartPolicy="Never")
    cluster.node("dark").fail()
    cluster.node(NODE).soil.sync('pod "dns" { unit "dns.service" {} }')
    cluster.advance(40)

    with cluster.fork() as fork:
        fork.apply(make.pod("stranded", node="dark"))
        fork.advance(59)
        fork.actions.where("agent.*").assert_none()
        assert fork.node(NODE).units["dns.service"].active
        fork.advance(1)
        assert (status(fork, "job")["phase"], status(fork, "stranded")["phase"]) == ("Succeeded", "Pending")
    assert status(cluster, "job")["phase"] == "Running"


def test_a_toleration_that_was_running_out_goes_on_doing_so_in_a_fork(cluster):
    run(cluster)
    cluster.node(NODE).fail()
    cluster.advance(200)

    with cluster.fork() as fork:
        fork.advance(149)
        assert "deletionTimestamp" not in fork.get("Pod", "web")["metadata"]
        fork.advance(1)
        assert "deletionTimestamp" in fork.get("Pod", "web")["metadata"]


def test_a_fork_finishes_what_the_original_had_yet_to_do(cluster):
    run(cluster)
    cluster.delete("Pod", "web")
    cluster.node(NODE).pressure("disk", evict=0)

    with cluster.fork() as fork:
        fork.settle()
        assert (fork.list("Pod"), taints(fork)) == ([], ["disk-pressure:NoSchedule"])


def test_a_fork_keeps_what_a_pods_status_does_not_show(cluster):
    cluster.image("talker", logs="old")
    run(cluster, "talker")
    run(cluster)
    cluster.image("talker", logs="new")
    cluster.pod("web").set_ready(False)

    with cluster.fork() as fork:
        fork.settle()
        assert not is_ready(fork)
        assert client.CoreV1Api(fork.client()).read_namespaced_pod_log("talker", "default") == "old\n"


def test_a_loaded_container_without_a_state_is_taken_to_be_running(cluster):
    pod = running("web", spec={"restartPolicy": "Never"})
    del pod["status"]["containerStatuses"][0]["state"]
    cluster.load(pod)
    cluster.pod("web").complete()
    cluster.settle()

    assert (status(cluster)["phase"], first(cluster)["restartCount"]) == ("Succeeded", 3)
