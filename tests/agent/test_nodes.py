"""Nodes that fail, reboot, run short and are drained, and the controllers that act on that."""

import pytest

from harness import ApiError, NotSimulatedWarning, make
from harness.agent import DrainError, SoilSyntaxError
from tests.agent.helpers import NODE, commands, condition, events, first, is_ready, run, state, status, taints

SOIL = 'pod "dns" { unit "dns.service" {} blob "/etc/dns" { source = "${meta.rack|none}" } }'


def deploy(cluster, replicas=2):
    """All replicas land on the first node, and then a second node joins."""
    cluster.apply(make.deployment("web", replicas=replicas))
    cluster.settle()
    cluster.apply(make.node("spare"))


def placement(cluster):
    return sorted((pod["spec"].get("nodeName"), "deletionTimestamp" in pod["metadata"]) for pod in cluster.list("Pod"))


def test_a_silent_node_turns_unknown_after_50_seconds(cluster):
    run(cluster)
    cluster.node(NODE).fail()
    cluster.advance(49)
    assert (taints(cluster), is_ready(cluster)) == ([], True)

    cluster.advance(1)
    assert condition(cluster, "Ready", NODE, "Node")["status"] == "Unknown"
    assert taints(cluster) == ["unreachable:NoExecute", "unreachable:NoSchedule"]
    assert (is_ready(cluster), state(first(cluster))) == (False, "running")


def test_a_failed_nodes_pods_are_replaced_after_350_seconds_and_not_before(cluster):
    deploy(cluster)
    cluster.node(NODE).fail()
    cluster.advance(349)
    assert placement(cluster) == [(NODE, False)] * 2

    cluster.advance(1)
    assert placement(cluster) == [(NODE, True)] * 2 + [("spare", False)] * 2
    doomed = cluster.list("Pod", fields=f"spec.nodeName={NODE}")[0]
    assert condition(cluster, "DisruptionTarget", doomed.name)["reason"] == "DeletionByTaintManager"

    cluster.node(NODE).recover()
    cluster.settle()
    assert placement(cluster) == [("spare", False)] * 2
    assert cluster.node(NODE).units == {}


def test_a_node_that_recovers_in_time_keeps_its_pods(cluster):
    run(cluster)
    cluster.node(NODE).fail()
    cluster.advance(200)
    cluster.node(NODE).recover()
    cluster.advance(600)

    assert (taints(cluster), is_ready(cluster), first(cluster)["restartCount"]) == ([], True, 0)
    assert events(cluster)["TaintManagerEviction"] == "Cancelling deletion of Pod default/web"


@pytest.mark.parametrize("absence", [0, 10])
def test_pods_are_ready_again_on_a_failed_node_that_is_deleted_and_registers_anew(cluster, absence):
    run(cluster)
    cluster.node(NODE).fail()
    cluster.advance(60)
    cluster.delete("Node", NODE)
    if absence:
        cluster.advance(absence)
    cluster.apply(make.nodes(1))
    cluster.advance(600)

    assert (taints(cluster), is_ready(cluster)) == ([], True)


def test_a_failed_node_does_nothing_until_it_is_back(cluster):
    cluster.image("job", runs_for=10)
    run(cluster, "job", restartPolicy="Never")
    cluster.node(NODE).fail()
    run(cluster)
    cluster.advance(20)
    assert (status(cluster, "job")["phase"], status(cluster)["phase"]) == ("Running", "Pending")
    with pytest.raises(RuntimeError, match="has failed"):
        cluster.pod("job").crash()

    cluster.node(NODE).recover()
    cluster.settle()
    assert first(cluster, "job")["state"]["terminated"]["finishedAt"] == "2025-01-01T00:00:10Z"
    assert is_ready(cluster)


def test_a_no_execute_taint_evicts_by_toleration(cluster):
    toleration = {"key": "repair", "operator": "Exists", "effect": "NoExecute"}
    run(cluster, "none")
    run(cluster, "minute", tolerations=[toleration | {"tolerationSeconds": 60}])
    run(cluster, "ever", tolerations=[toleration])
    cluster.patch("Node", NODE, {"spec": {"taints": [{"key": "repair", "effect": "NoExecute"}]}})
    cluster.advance(30)
    run(cluster, "late", tolerations=[toleration | {"tolerationSeconds": 60}])
    assert [pod.name for pod in cluster.list("Pod")] == ["ever", "late", "minute"]

    cluster.advance(30)
    assert [pod.name for pod in cluster.list("Pod")] == ["ever", "late"]
    cluster.advance(30)
    assert [pod.name for pod in cluster.list("Pod")] == ["ever"]


def test_a_reboot_restarts_containers_from_the_first_init_container(cluster):
    run(cluster, initContainers=["fetch"])
    run(cluster, "once", restartPolicy="Never")
    cluster.node(NODE).fail()
    cluster.advance(60)
    cluster.node(NODE).reboot()
    cluster.settle()

    assert commands(cluster, command="restart") == [("restart", "fetch", 60), ("restart", "main", 60)]
    assert (is_ready(cluster), first(cluster)["lastState"]["terminated"]["exitCode"]) == (True, 255)
    assert status(cluster, "once")["phase"] == "Failed"
    assert "Rebooted" in events(cluster, NODE)


def test_a_restarted_agent_recovers_from_its_units_and_restarts_nothing(cluster):
    cluster.apply(make.config_map("settings", {"a": "1"}))
    run(cluster, volumes=[{"name": "v", "configMap": {"name": "settings"}}])
    cluster.node(NODE).soil.sync(SOIL)
    cluster.settle()
    before = len(cluster.actions)

    cluster.node(NODE).restart_agent()
    cluster.settle()

    assert list(cluster.actions)[before:] == []
    cluster.delete("Pod", "web")
    cluster.node(NODE).soil.sync("")
    cluster.settle()
    assert list(cluster.node(NODE).files) == []


def test_a_restarted_agent_repairs_a_file(cluster):
    run(cluster)
    files = cluster.node(NODE).files
    intact = dict(files)
    files["/run/systemd/system/default_web_main.service"] = "edited"

    cluster.node(NODE).restart_agent()
    cluster.settle()

    assert (dict(files), first(cluster)["restartCount"]) == (intact, 0)


def test_pressure_taints_the_node_and_refuses_best_effort_pods(cluster):
    cluster.node(NODE).pressure("memory")
    cluster.settle()
    run(cluster)
    assert taints(cluster) == ["memory-pressure:NoSchedule"]
    assert status(cluster)["reason"] == "Evicted"

    cluster.node(NODE).pressure("memory", False)
    cluster.settle()
    assert taints(cluster) == []


def test_pressure_on_a_node_with_pods_warns_unless_told_how_many_to_evict(cluster):
    run(cluster)
    cluster.node(NODE).pressure("pid", evict=0)

    with pytest.warns(NotSimulatedWarning, match="say how many with evict="):
        cluster.node(NODE).pressure("memory")
    cluster.advance("1h")
    assert is_ready(cluster)


def test_pressure_evicts_by_requests_and_then_by_priority_and_spares_critical_pods(cluster):
    cluster.image("*", stops_in=20)
    cluster.apply(make.priority_class("high", 100), make.pod("critical", priority_class="system-node-critical"))
    cluster.apply(make.pod("a", memory="1Gi"), make.pod("b", priority_class="high"), make.pod("c"))
    cluster.settle()

    for count, evicted in ((1, ["c"]), (1, ["b", "c"]), (9, ["a", "b", "c"])):
        cluster.node(NODE).pressure("memory", evict=count)
        cluster.advance(2)  # The shortest grace period.
        assert [pod.name for pod in cluster.list("Pod", fields="status.phase=Failed")] == evicted
    assert (status(cluster, "c")["reason"], first(cluster, "c")["state"]["terminated"]["exitCode"]) == ("Evicted", 137)
    assert condition(cluster, "DisruptionTarget", "c")["reason"] == "TerminationByKubelet"
    assert events(cluster, "c")["Evicted"] == "The node was low on resource: memory. "


def test_a_pod_that_pressure_evicts_is_replaced_elsewhere(cluster):
    deploy(cluster, replicas=1)
    cluster.node(NODE).pressure("disk", evict=1)
    cluster.settle()

    phases = {pod["spec"]["nodeName"]: pod["status"]["phase"] for pod in cluster.list("Pod")}
    assert phases == {NODE: "Failed", "spare": "Running"}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda cluster: cluster.node(cluster.get("Node", NODE)), "takes a name, such as node.name"),
        (lambda cluster: cluster.pod(make.pod("web")), "takes a name, such as pod.name"),
        (lambda cluster: cluster.node(NODE).drain(grace_period="5s"), "grace_period must be a whole number"),
        (lambda cluster: cluster.node(NODE).pressure("disk", "False"), "True or False"),
        (lambda cluster: cluster.node(NODE).pressure("disk", evict=True), "evict must be a whole number"),
        (lambda cluster: cluster.node(NODE).pressure("disk", False, evict=1), "only while it is under pressure"),
        (lambda cluster: cluster.node(NODE).soil.sync([{"Name": "dns"}]), "HCL or JSON text, or a path"),
        (lambda cluster: cluster.node(NODE).files.update({"/etc/x": b""}), "a file holds text"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(cluster, mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake(cluster)
    cluster.settle()
    assert taints(cluster) == []


def test_cordon_and_uncordon(cluster):
    cluster.node(NODE).cordon()
    cluster.apply(make.pod("web"))
    cluster.settle()
    assert (taints(cluster), status(cluster)["phase"]) == (["unschedulable:NoSchedule"], "Pending")

    cluster.node(NODE).uncordon()
    cluster.advance(10)
    assert is_ready(cluster)


def test_drain_moves_pods_as_fast_as_their_budget_allows_and_leaves_daemons(cluster):
    cluster.image("app:*", ready_after=12)
    cluster.apply(make.daemon_set("logs", image="logs"), make.disruption_budget("web", max_unavailable=1))
    deploy(cluster)
    cluster.advance(12)

    evicted = cluster.node(NODE).drain()

    assert len(evicted) == 2
    assert [pod.labels["app"] for pod in cluster.list("Pod", fields=f"spec.nodeName={NODE}")] == ["logs"]
    attempts = cluster.actions.where("api.evict", actor="client")
    assert [(it.time.second, it.failed) for it in attempts] == [
        (12, False),
        (12, True),
        (17, True),
        (22, True),
        (27, False),
    ]


def test_a_drain_that_times_out_names_the_pods_and_budgets_in_the_way(cluster):
    cluster.apply(make.disruption_budget("web", min_available=1))
    deploy(cluster, replicas=1)
    began = cluster.now

    with pytest.raises(
        DrainError, match=r"within 60s:\n  default/web-\S+ is held by the PodDisruptionBudget default/web"
    ):
        cluster.node(NODE).drain(timeout=60)
    assert (cluster.now - began).total_seconds() == 60


def test_drain_reports_other_errors_after_trying_every_pod(cluster):
    deploy(cluster)
    cluster.react("api.evict", times=1, raises=ApiError(500))

    with pytest.raises(DrainError, match="500 InternalError"):
        cluster.node(NODE).drain()
    assert placement(cluster) == [(NODE, False), ("spare", False)]


def test_drain_waits_for_pods_to_stop(cluster):
    deploy(cluster, replicas=1)
    cluster.node(NODE).fail()

    with pytest.raises(DrainError, match="is still terminating"):
        cluster.node(NODE).drain(timeout=10)


def test_drain_protects_bare_pods_and_local_data(cluster):
    run(cluster, volumes=[{"name": "cache", "emptyDir": {}}])

    with pytest.raises(DrainError, match=r"(?s)force=True.*default/web.*delete_emptydir_data=True"):
        cluster.node(NODE).drain()
    assert cluster.node(NODE).drain(force=True, delete_emptydir_data=True) == ["default/web"]


def test_soil_pods_see_the_nodes_labels_and_pass_through_reactors(cluster):
    node = cluster.node(NODE)
    cluster.react("agent.command", namespace="private", path="*/dns.service", times=1, returns=False)
    node.soil.sync(SOIL)
    cluster.settle()
    assert node.soil.status["dns"]["state"] == "failed"
    assert "4:start:/run/systemd/system/dns.service" in events(cluster, NODE)["FailedProvision"]

    cluster.patch("Node", NODE, {"metadata": {"labels": {"rack": "r1"}}})
    cluster.advance(1)
    assert (node.files["/etc/dns"], node.units["dns.service"].active) == ("r1", True)

    node.soil.set_drain(True)
    cluster.settle()
    assert list(node.files) == []


def test_a_bad_soil_manifest_leaves_the_last_good_set(cluster, tmp_path):
    cluster.node(NODE).soil.sync(SOIL)
    (tmp_path / "pods.hcl").write_text('pod "dns" {\n  unit "a" { creat = "start" }\n}')

    with pytest.raises(SoilSyntaxError, match=r"pods\.hcl: line 2: creat: unknown field"):
        cluster.node(NODE).soil.sync(tmp_path / "pods.hcl")
    cluster.settle()
    assert cluster.node(NODE).units["dns.service"].active


def test_a_soil_pod_can_hold_up_a_kubernetes_pod(cluster):
    cluster.node(NODE).soil.sync('pod "squatter" { unit "default_web_main.service" {} }')
    cluster.settle()
    run(cluster)
    assert "belongs to the pod squatter" in first(cluster)["state"]["waiting"]["message"]

    cluster.node(NODE).soil.sync("")
    cluster.settle()
    assert is_ready(cluster)
