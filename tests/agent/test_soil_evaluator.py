"""Plans, the evaluator's state, and their execution on a fake systemd."""

import pytest

from harness.agent import (
    Allocation,
    Blob,
    Evaluation,
    Evaluator,
    EvaluatorConfig,
    EvaluatorState,
    FakeFiles,
    FakeSystemd,
    NodeError,
    SystemPaths,
    parse_pods,
    plan_blob,
    recover,
)

P = "/run/systemd/system/pod-private-web.service"
U = "/run/systemd/system/web.service"
WEB = 'unit "web.service" { source = "v1" } blob "/etc/web.env" { source = "A=1" }'


def manifest(body=WEB, name="web"):
    return parse_pods(f'pod "{name}" {{ {body} }}')[0]


def allocation(body=WEB, name="web", **env):
    return Allocation.from_manifest(manifest(body, name), env)


def pairs(evaluations):
    return [(evaluation.left, evaluation.right) for evaluation in evaluations]


class Node:
    def __init__(self):
        self.systemd, self.files, self.reports = FakeSystemd(), FakeFiles(), []
        self.start()

    def start(self):
        config = EvaluatorConfig(recovery=recover(self.files), status_consumer=lambda *it: self.reports.append(it))
        self.evaluator = Evaluator(config, self.systemd, self.files)
        self.evaluator.open()

    def states(self, name="web"):
        return [payload and payload["state"] for topic, payload in self.reports if topic == name]


@pytest.fixture
def node():
    return Node()


@pytest.mark.parametrize(
    ("left", "right", "plan"),
    [
        (
            None,
            allocation(),
            f"[2:write-blob:/etc/web.env 2:write-unit:{P} 2:write-unit:{U} 3:disable-unit:{U} 3:enable-unit:{P} "
            f"4:start:{P} 4:start:{U}]",
        ),
        (allocation(), None, f"[0:stop:{P} 0:stop:{U} 1:delete-unit:{P} 1:delete-unit:{U} 5:delete-blob:/etc/web.env]"),
        (allocation(), allocation(unused="1"), f"[2:write-unit:{P} 3:enable-unit:{P} 4:restart:{P}]"),
        (
            allocation(),
            allocation(WEB.replace("A=1", "A=2")),
            f"[2:write-blob:/etc/web.env 2:write-unit:{P} 3:enable-unit:{P} 4:restart:{P}]",
        ),
    ],
    ids=["create", "remove", "unused variable", "blob"],
)
def test_plans(left, right, plan):
    assert Evaluation(left, right).explain() == plan


def test_a_unit_that_quotes_a_blobs_hash_restarts_with_it():
    body = WEB.replace("v1", "${blob.etc-web.env}")

    assert f"4:restart:{U}" in Evaluation(allocation(body), allocation(body.replace("A=1", "A=2"))).explain()


def test_a_blob_that_is_left_is_not_deleted():
    assert plan_blob(Blob("/a", leave=True), None) == []
    assert [str(step) for step in plan_blob(Blob("/a"), None)] == ["5:delete-blob:/a"]


def test_an_evaluation_prints_its_marks():
    header = allocation().header

    assert str(Evaluation(None, allocation())) == f"web:nil->[{header.pod_mark:x}:{header.agent_mark:x}]"


def test_the_pod_unit_describes_the_allocation():
    env = {"resource.web.http.allocated": "true", "resource.web.http.value": "3000"}
    web = allocation(WEB + ' provider "range" "port" { min = 3000, max = 3001 } resource "web.port" "http" {}', **env)
    marks = f'"PodMark":{web.header.pod_mark},"AgentMark":{web.header.agent_mark}'

    assert web.pod_unit.source.splitlines() == [
        '### SOIL {"Revision":"1.0"}',
        f'### POD {{"Name":"web",{marks},"Namespace":"private"}}',
        f'### UNIT {{"Path":"{U}","Create":"start","Update":"restart","Destroy":"stop"}}',
        '### BLOB {"Name":"/etc/web.env","Permissions":420}',
        '### PROVIDER {"Kind":"range","Name":"port","Config":{"max":3001,"min":3000}}',
        '### RESOURCE {"Request":{"Name":"http","Provider":"web.port"},"Values":{"allocated":"true","value":"3000"}}',
        "",
        "[Unit]",
        "Description=web",
        "Before=web.service",
        "[Service]",
        "ExecStart=/usr/bin/sleep inf",
        "[Install]",
        "WantedBy=multi-user.target",
    ]


def test_only_the_latest_submission_follows_a_running_one():
    state, (v1, v2, v3) = EvaluatorState(), (allocation(v=version) for version in "123")

    started = [state.submit("web", v1), state.submit("web", v2), state.submit("web", v3)]
    started += [state.commit("web"), state.commit("web")]

    assert [pairs(step) for step in started] == [[(None, v1)], [], [], [(v1, v3)], []]


def test_a_change_that_is_taken_back_starts_nothing():
    state = EvaluatorState()
    for version in "121":
        state.submit("web", allocation(v=version))

    assert state.commit("web") == []


def test_a_pod_waits_for_the_holder_of_its_unit():
    a, b = allocation('unit "u" {}', "a"), allocation('unit "u" {}', "b")
    state = EvaluatorState([a])

    started = [state.submit("b", b), state.submit("a", None), state.commit("a")]

    assert [pairs(step) for step in started] == [[], [(a, None)], [(None, b)]]


@pytest.mark.parametrize("shared", ['unit "u" {}', 'blob "/etc/shared" {}'])
def test_running_pods_block_by_unit_and_by_blob(shared):
    state = EvaluatorState()

    assert len(state.submit("a", allocation(shared, "a"))) == 1
    assert state.submit("b", allocation(shared, "b")) == []


def test_pods_that_swap_units_are_reported_as_blocked():
    state = EvaluatorState([allocation('unit "x" {}', "a"), allocation('unit "y" {}', "b")])
    state.submit("a", allocation('unit "y" {}', "a"))
    state.submit("b", allocation('unit "x" {}', "b"))

    assert state.blocked == {"a": ("b", "/run/systemd/system/y"), "b": ("a", "/run/systemd/system/x")}


def test_senseless_calls_are_refused():
    state = EvaluatorState([allocation()])
    with pytest.raises(KeyError, match="web"):
        state.commit("web")
    with pytest.raises(ValueError, match="both are None"):
        Evaluation(None, None)
    with pytest.raises(RuntimeError, match="not open"):
        Evaluator(EvaluatorConfig(), FakeSystemd(), FakeFiles()).deallocate("web")
    assert list(state.finished) == ["web"]


def test_a_pod_is_created_updated_and_removed(node):
    node.evaluator.allocate(manifest(), {})
    assert list(node.files) == ["/etc/web.env", P, U]
    assert [(unit.active, unit.enabled) for unit in node.systemd.units.values()] == [(True, "runtime"), (True, "")]

    node.evaluator.allocate(manifest(WEB.replace("v1", "v2")), {})
    assert (node.files[U], node.systemd.units["web.service"].starts) == ("v2", 2)

    node.evaluator.deallocate("web")
    assert (list(node.files), node.systemd.units) == ([], {})
    assert node.states() == ["create", "done", "update", "done", "destroy", None]


def test_a_phase_waits_for_its_slowest_job_while_other_pods_go_on(node):
    node.evaluator.allocate(manifest(), {})
    node.systemd.hold("pod-private-web.service")

    node.evaluator.deallocate("web")
    node.evaluator.allocate(manifest("", "other"), {})

    assert not node.systemd.units["web.service"].active
    assert U in node.files
    assert node.states("other") == ["create", "done"]
    node.systemd.release("pod-private-web.service")
    assert U not in node.files


def test_reload_does_not_restart(node):
    for version in "12":
        node.evaluator.allocate(manifest(f'unit "u" {{ source = "{version}", update = "reload" }}'), {})

    assert (node.systemd.units["u"].starts, node.systemd.units["u"].reloads) == (1, 1)


def test_a_failure_stops_nothing_is_named_and_still_commits(node):
    node.files["/etc"] = "in the way"
    node.systemd.hold("web.service")
    node.evaluator.allocate(manifest(), {})
    node.systemd.release("web.service", error="job timed out")

    failure = f"2:write-blob:/etc/web.env: /etc is not a directory; 4:start:{U}: job timed out"
    assert node.reports[-1] == ("web", {"present": "true", "state": "failed", "failure": failure})
    assert node.systemd.units["pod-private-web.service"].active
    assert list(node.evaluator.state.finished) == ["web"]

    del node.files["/etc"]
    node.evaluator.retry("web")
    assert (node.states()[-1], node.files["/etc/web.env"]) == ("done", "A=1")
    assert node.systemd.units["web.service"].active


def test_modes_are_sane_and_reach_existing_files(node):
    for mode in ("0600", "0400"):
        node.evaluator.allocate(manifest(f'unit "web.service" {{}} blob "/etc/a/key" {{ permissions = {mode} }}'), {})

    assert [node.files.mode(path) for path in (U, "/etc/a", "/etc/a/key")] == [0o644, 0o755, 0o400]


def test_the_fake_file_system_stays_off_the_disk(node, tmp_path):
    node.evaluator.allocate(manifest(f'blob "{tmp_path}/a/b" {{}}'), {})

    assert f"{tmp_path}/a/b" in node.files
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(NodeError, match="is a directory"):
        node.files[f"{tmp_path}/a"] = ""


def test_a_recovered_pod_is_dirty_and_plans_nothing(node):
    node.evaluator.allocate(manifest(), {"meta.a": "1"})
    node.reports.clear()

    node.start()
    node.evaluator.allocate(manifest(), {"meta.a": "1"})

    assert node.reports == [("", {"web": {"present": "true", "state": "dirty"}})]


@pytest.mark.parametrize("path", [U, "/etc/web.env"])
@pytest.mark.parametrize("damage", [FakeFiles.remove, lambda files, path: files.update({path: "edited"})])
def test_a_missing_or_edited_file_is_repaired_after_recovery(node, path, damage):
    node.evaluator.allocate(manifest(), {})
    intact = dict(node.files)
    damage(node.files, path)

    node.start()
    node.evaluator.allocate(manifest(), {})

    assert dict(node.files) == intact
    assert node.states()[-2:] == ["update", "done"]


def test_recovery_skips_units_that_are_not_the_agents(node):
    node.files["/etc/systemd/system/pod-foreign.service"] = "### POD {oops\n[Unit]"

    assert recover(node.files) == []


def test_units_go_to_the_configured_folders():
    systemd, files = FakeSystemd(), FakeFiles()
    evaluator = Evaluator(EvaluatorConfig(SystemPaths(local="/a", runtime="/b")), systemd, files)
    evaluator.open()
    evaluator.allocate(manifest(), {})

    assert (files["/b/web.service"], systemd.units["web.service"].active) == ("v1", True)
