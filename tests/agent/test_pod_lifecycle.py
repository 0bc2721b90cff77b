"""Pods that start, finish, crash and are deleted."""

import pytest

from harness import ApiError, Cluster, PluginError, Unsupported, make
from tests.agent.helpers import NODE, commands, condition, container, events, first, is_ready, run, state, status

SIDECAR = container("proxy", restartPolicy="Always")


def test_a_bound_pod_runs_and_is_ready(cluster):
    run(cluster)

    assert status(cluster)["phase"] == "Running"
    assert {it["type"]: it["status"] for it in status(cluster)["conditions"]} == dict.fromkeys(
        ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"], "True"
    )
    assert list(events(cluster)) == ["Pulling", "Pulled", "Created", "Started"]
    assert {name: unit.active for name, unit in cluster.node(NODE).units.items()} == {
        "default_web_main.service": True,
        "pod-kube-default_web.service": True,
    }
    assert cluster.get("Pod", "web").to_model().status.container_statuses[0].ready


def test_a_deleted_pod_is_stopped_and_leaves_nothing(cluster):
    run(cluster)
    cluster.delete("Pod", "web")
    cluster.settle()

    assert cluster.list("Pod") == []
    assert commands(cluster) == [("start", "main", 0), ("stop", "main", 0)]
    assert (list(cluster.node(NODE).files), cluster.node(NODE).units) == ([], {})


def test_a_pod_waits_for_its_node_to_exist(cluster):
    cluster.apply(make.pod("web", node="late"))
    cluster.settle()
    assert status(cluster)["phase"] == "Pending"

    cluster.apply(make.node("late"))
    cluster.settle()
    assert is_ready(cluster)


def test_a_slow_start_shows_as_container_creating(cluster):
    cluster.image("web", starts_in=5, ready_after=3)
    run(cluster)
    assert (status(cluster)["phase"], state(first(cluster))) == ("Pending", "ContainerCreating")

    cluster.advance(7)
    assert (status(cluster)["phase"], is_ready(cluster)) == ("Running", False)
    assert condition(cluster, "Ready")["message"] == "containers with unready status: [main]"

    cluster.advance(1)
    assert is_ready(cluster)


def test_the_containers_of_a_jobs_pod_exit_at_once(cluster):
    cluster.apply(make.job("once"))
    cluster.settle()

    (pod,) = cluster.list("Pod")
    assert pod["status"]["phase"] == "Succeeded"
    assert condition(cluster, "Ready", pod.name)["reason"] == "PodCompleted"


@pytest.mark.parametrize(
    ("policy", "script", "phase", "restarts"),
    [
        ("Never", {"exit_code": 0}, "Succeeded", 0),
        ("Never", {"exit_code": 3}, "Failed", 0),
        ("OnFailure", {"exit_code": 0}, "Succeeded", 0),
        ("OnFailure", {"oom": True}, "Running", 1),
        ("Always", {"exit_code": 0}, "Running", 1),
    ],
)
def test_restart_policies(cluster, policy, script, phase, restarts):
    cluster.image("web", runs_for=60, **script)
    run(cluster, restartPolicy=policy)
    cluster.advance(60)

    assert (status(cluster)["phase"], first(cluster)["restartCount"]) == (phase, restarts)
    ending = first(cluster)["lastState" if restarts else "state"]["terminated"]
    reasons = {0: "Completed", 3: "Error", 137: "OOMKilled"}
    assert (ending["exitCode"], ending["reason"]) == (code := script.get("exit_code", 137), reasons[code])


def test_a_crash_loop_restarts_16_times_in_an_hour(cluster):
    cluster.image("web", runs_for=1, exit_code=1)
    run(cluster)
    cluster.advance("1h")

    assert [second for _, _, second in commands(cluster)][:9] == [0, 1, 12, 33, 74, 155, 316, 617, 918]
    assert (first(cluster)["restartCount"], state(first(cluster))) == (16, "CrashLoopBackOff")
    assert first(cluster)["state"]["waiting"]["message"].startswith("back-off 5m0s restarting failed container=main")
    assert "BackOff" in events(cluster)


@pytest.mark.parametrize(("good_time", "after"), [("9m", "CrashLoopBackOff"), ("10m", "running")])
def test_ten_good_minutes_reset_the_backoff(cluster, good_time, after):
    run(cluster)
    cluster.pod("web").crash()
    cluster.advance(good_time)

    cluster.pod("web").crash()
    cluster.settle()

    assert state(first(cluster)) == after


def test_an_exit_is_reported_before_the_restart(cluster):
    run(cluster)
    cluster.pod("web").crash(exit_code=2)
    cluster.settle()

    reports = cluster.actions.where("api.update", actor="agent", name="web")
    assert [state(it.object["status"]["containerStatuses"][0]) for it in reports] == ["running", "Error", "running"]


def test_an_image_that_will_not_pull_backs_off_until_it_does(cluster):
    cluster.image("web", pull_error="401 Unauthorized")
    run(cluster)
    assert first(cluster)["state"] == {"waiting": {"reason": "ErrImagePull", "message": "401 Unauthorized"}}

    cluster.advance(60)
    assert (status(cluster)["phase"], state(first(cluster))) == ("Pending", "ImagePullBackOff")

    cluster.image("w*")
    cluster.advance(60)
    assert commands(cluster) == [("start", "main", 73)]


def test_an_absent_image_that_may_not_be_pulled(cluster):
    cluster.image("web", pull_error=True)
    run(cluster, containers=[container("web", imagePullPolicy="Never")])

    assert state(first(cluster)) == "ErrImageNeverPull"


@pytest.mark.parametrize("script", [{}, {"pull_error": True}, {"exit_code": 1}])
def test_a_new_image_takes_effect_in_place(cluster, script):
    cluster.image("web", **script)
    run(cluster, containers=["web", "other"])
    cluster.advance(100)

    containers = [it.to_dict() for it in cluster.get("Pod", "web")["spec"]["containers"]]
    containers[0]["image"] = "web:2"
    cluster.patch("Pod", "web", {"spec": {"containers": containers}})
    cluster.settle()

    other, web = status(cluster)["containerStatuses"]
    assert (web["image"], state(web), other["restartCount"]) == ("web:2", "running", 0)
    assert "web:2" in cluster.node(NODE).files["/run/systemd/system/default_web_web.service"]


def test_init_containers_run_in_order_and_sidecars_stay(cluster):
    cluster.image("migrate", runs_for=10)
    run(cluster, initContainers=["fetch", SIDECAR, "migrate"])
    assert [state(it) for it in status(cluster)["initContainerStatuses"]] == ["Completed", "running", "running"]
    assert (status(cluster)["phase"], state(first(cluster))) == ("Pending", "PodInitializing")
    assert condition(cluster, "Initialized")["message"] == "containers with incomplete status: [migrate]"

    cluster.advance(10)
    assert [(name, second) for _, name, second in commands(cluster)] == [
        ("fetch", 0),
        ("proxy", 0),
        ("migrate", 0),
        ("main", 10),
    ]
    assert is_ready(cluster)


@pytest.mark.parametrize(
    ("policy", "phase", "reason"), [("Never", "Failed", "Error"), ("Always", "Pending", "CrashLoopBackOff")]
)
def test_a_failing_init_container_holds_the_pod(cluster, policy, phase, reason):
    cluster.image("fetch", exit_code=1)
    run(cluster, initContainers=["fetch"], restartPolicy=policy)

    assert (status(cluster)["phase"], state(status(cluster)["initContainerStatuses"][0])) == (phase, reason)
    assert commands(cluster, container="main") == []


def test_a_sidecar_restarts_under_any_policy_and_is_stopped_when_the_work_is_done(cluster):
    run(cluster, initContainers=[SIDECAR], restartPolicy="Never")
    cluster.pod("web").crash(container="proxy")
    cluster.settle()
    cluster.pod("web").complete()
    cluster.settle()

    assert [command for command, _, _ in commands(cluster, container="proxy")] == ["start", "restart", "stop"]
    assert status(cluster)["phase"] == "Succeeded"


def test_sidecars_stop_after_the_main_containers_in_reverse(cluster):
    cluster.image("*", stops_in=2)
    run(cluster, initContainers=[SIDECAR, container("logs", restartPolicy="Always")])
    cluster.delete("Pod", "web")
    cluster.advance(6)

    assert commands(cluster, command="stop") == [("stop", "main", 0), ("stop", "logs", 2), ("stop", "proxy", 4)]
    assert cluster.list("Pod") == []


@pytest.mark.parametrize(("stops_in", "gone_at", "code"), [(12, 12, 0), (99, 30, 137)])
def test_a_container_is_killed_when_its_grace_period_ends(cluster, stops_in, gone_at, code):
    run(cluster)
    cluster.image("web", stops_in=stops_in)
    cluster.delete("Pod", "web")
    cluster.advance(gone_at - 1)
    assert state(first(cluster)) == "running"

    cluster.advance(1)
    last = cluster.actions.where("api.delete", actor="agent")[-1].object
    assert last["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == code
    assert cluster.list("Pod") == []


def test_a_second_delete_shortens_the_grace_period(cluster):
    run(cluster, containers=[container("web", lifecycle={"preStop": {"sleep": {"seconds": 20}}})])
    cluster.delete("Pod", "web")
    cluster.advance(1)
    cluster.delete("Pod", "web", grace_period=2)
    cluster.advance(1)
    assert len(cluster.list("Pod")) == 1

    cluster.advance(1)
    assert cluster.list("Pod") == []


def test_work_that_is_cut_short_fails_and_a_finalizer_keeps_the_record(cluster):
    run(cluster, restartPolicy="Never")
    cluster.patch("Pod", "web", {"metadata": {"finalizers": ["example.com/keep"]}})
    cluster.delete("Pod", "web")
    cluster.settle()

    assert (status(cluster)["phase"], first(cluster)["state"]["terminated"]["exitCode"]) == ("Failed", 143)


def test_a_pod_that_replaces_a_force_deleted_one_starts_afresh(cluster):
    cluster.image("web", stops_in=20)
    run(cluster)
    cluster.delete("Pod", "web", grace_period=0)
    run(cluster)

    assert [command for command, _, _ in commands(cluster)] == ["start", "stop", "start"]
    assert (is_ready(cluster), first(cluster)["restartCount"]) == (True, 0)


def test_the_active_deadline_fails_a_pod(cluster):
    run(cluster, activeDeadlineSeconds=60)
    cluster.advance(59)
    assert status(cluster)["phase"] == "Running"

    cluster.advance(1)
    assert (status(cluster)["phase"], status(cluster)["reason"]) == ("Failed", "DeadlineExceeded")


def test_a_phase_that_the_test_ends_by_hand_stays_and_stops_the_containers(cluster):
    run(cluster)
    cluster.patch("Pod", "web", {"status": {"phase": "Failed", "reason": "Evicted"}})
    cluster.settle()

    assert (status(cluster)["phase"], status(cluster)["reason"]) == ("Failed", "Evicted")
    assert cluster.node(NODE).units == {}


def test_addresses_are_unique_and_come_from_the_nodes_range(cluster):
    cluster.apply({**make.node("small"), "spec": {"podCIDR": "192.168.7.0/30"}})
    cluster.apply(make.pod("a", node="small"), make.pod("b", node="small"))
    run(cluster, "host", hostNetwork=True)
    assert status(cluster, "host")["podIP"] == status(cluster, "host")["hostIP"]
    holder, waiter = sorted("ab", key=lambda name: "podIP" not in status(cluster, name))
    assert status(cluster, holder)["podIP"] == "192.168.7.2"
    assert "no IP addresses" in events(cluster, waiter)["FailedCreatePodSandBox"]

    cluster.delete("Pod", holder)
    cluster.advance(15)
    assert status(cluster, waiter)["podIP"] == "192.168.7.2"


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"containers": [container("web", resources={"requests": {"cpu": "31"}})]}, "OutOfcpu"),
        ({"containers": [container("web", resources={"requests": {"memory": "1Ti"}})]}, "OutOfmemory"),
        ({"containers": [container("web", ports=[{"containerPort": 1, "hostPort": 80}])]}, "NodePorts"),
        ({"nodeSelector": {"disk": "ssd"}}, "NodeAffinity"),
    ],
)
def test_a_pinned_pod_that_does_not_fit_is_refused(cluster, spec, reason):
    ports = [{"containerPort": 1, "hostPort": 80}]
    run(cluster, "first", containers=[container("first", resources={"requests": {"cpu": "2"}}, ports=ports)])
    run(cluster, **spec)

    assert (status(cluster)["phase"], status(cluster)["reason"]) == ("Failed", reason)
    assert reason in events(cluster)
    cluster.actions.where("agent.*", name="web").assert_none()


def test_a_failed_start_shows_in_status_and_events(cluster):
    cluster.react("agent.command", container="main", times=2, raises=PluginError("no such executable"))
    run(cluster)

    assert state(first(cluster)) == "CrashLoopBackOff"
    assert first(cluster)["lastState"]["terminated"]["reason"] == "StartError"
    assert events(cluster)["Failed"] == "Error: no such executable"
    cluster.advance(10)
    assert is_ready(cluster)


@pytest.mark.parametrize("point", ["agent.write_unit", "agent.enable_unit", "agent.command"])
def test_a_failed_instruction_shows_and_is_retried(cluster, point):
    cluster.react(point, times=1, raises=PluginError("disk full"))
    run(cluster)

    assert state(first(cluster)) == "ContainerCreating"
    assert "disk full" in first(cluster)["state"]["waiting"]["message"]
    assert "disk full" in events(cluster)["FailedCreatePodSandBox"]
    cluster.advance(1)
    assert is_ready(cluster)


def test_a_pod_that_cannot_be_stopped_stays_terminating(cluster):
    run(cluster)
    refusal = cluster.react("agent.command", command="stop", container="main", returns=False)
    cluster.delete("Pod", "web")
    cluster.advance("5m")
    assert state(first(cluster)) == "running"
    assert "FailedKillPod" in events(cluster)

    refusal.remove()
    cluster.advance("5m")
    assert cluster.list("Pod") == []


def test_a_failed_report_is_repeated_without_a_second_start(cluster):
    cluster.react("api.update", actor="agent", times=2, raises=ApiError(500))
    run(cluster)
    cluster.advance(1)

    assert is_ready(cluster)
    assert commands(cluster) == [("start", "main", 0)]


@pytest.mark.parametrize("point", ["api.update", "agent.command"])
def test_a_pod_can_be_crashed_inside_a_reaction(cluster, point):
    cluster.react(point, lambda action: cluster.pod(action.name).crash(exit_code=7), name="web", times=1)
    run(cluster, restartPolicy="Never")

    assert first(cluster)["state"]["terminated"]["exitCode"] == 7


def test_a_pod_can_be_removed_while_it_starts(cluster):
    cluster.react("agent.command", lambda action: cluster.delete("Pod", "web", grace_period=0), times=1)
    run(cluster)

    assert (cluster.list("Pod"), cluster.node(NODE).units) == ([], {})


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda cluster: cluster.image("a", run_for=1), TypeError, 'did you mean "runs_for"'),
        (lambda cluster: cluster.image("a", runs_for="soon"), ValueError, "runs_for: 'soon' is not a duration"),
        (lambda cluster: cluster.image("a", exit_code=256), ValueError, "0 to 255"),
        (lambda cluster: cluster.image("a", logs=[1]), TypeError, "a log line"),
        (lambda cluster: cluster.pod("nobody"), ApiError, "not found"),
        (lambda cluster: cluster.pod("web").crash(container="mian"), ValueError, 'did you mean "main"'),
        (lambda cluster: cluster.pod("stuck").crash(), RuntimeError, r"Pending \(ErrImagePull\)"),
        (lambda cluster: cluster.node("nowhere"), ApiError, "not found"),
        (lambda cluster: cluster.node(NODE).pressure("memroy"), ValueError, 'did you mean "memory"'),
        (lambda cluster: Cluster(agents=False).image("a"), Unsupported, "agents=False"),
    ],
)
def test_mistakes_are_named(cluster, call, error, message):
    cluster.image("stuck", pull_error=True)
    run(cluster)
    run(cluster, "stuck")

    with pytest.raises(error, match=message):
        call(cluster)
