"""What a page holds. `tests/browser` checks how it is drawn."""

import base64
import json
import logging
import time

import pytest
from kubernetes import client

from harness import ApiError, LostResponse, make
from tests.report.pages import read_runs


@pytest.fixture
def page(tmp_path):
    def page(cluster):
        cluster.report(tmp_path / "page.html")
        return read_runs(tmp_path / "page.html")[0]

    return page


def pod_with(name, **spec):
    pod = make.pod(name)
    pod["spec"]["containers"][0] |= spec.pop("container", {})
    pod["spec"] |= spec
    return pod


def test_each_write_is_a_diff_with_its_author(cluster, page):
    cluster.apply(make.config_map("settings", {"colour": "red", "size": "1"}))

    def painter():
        for _ in range(2):
            client.CoreV1Api().patch_namespaced_config_map("settings", "default", {"data": {"colour": "blue"}})

    cluster.start(painter)
    cluster.settle()
    cluster.delete("ConfigMap", "settings")

    run = page(cluster)
    created, changed, removed = run.writes("ConfigMap", "default/settings")
    assert created[0] == "created by test (api.create)"
    assert changed == ("changed by painter (api.patch)", [" data:", "-  colour: red", "+  colour: blue"])
    assert removed == ("removed by test (api.delete)", [])
    assert run.remarks() == ["changed nothing"]


def test_items_of_a_list_are_compared_by_name(cluster, page):
    cluster.apply(make.deployment("web", 0, image="web:1"))
    cluster.apply(make.deployment("web", 0, image="web:2"))
    _, lines = page(cluster).writes("Deployment", "default/web")[1]
    assert lines[-3:] == ["       - name: main", "-        image: web:1", "+        image: web:2"]


def test_a_file_is_compared_by_lines_json_by_fields_and_a_long_value_where_it_differs(cluster, page):
    def settings(level):
        lines = [f"option{number} = {level if number == 90 else 'info'}" for number in range(100)]
        state = json.dumps({"retries": 1, "level": level})
        return make.config_map("settings", {"ini": "\n".join(lines), "state": state, "long": "x" * 900 + level})

    cluster.apply(settings("info"))
    cluster.apply(settings("debug"))

    (_, created), (_, changed) = page(cluster).writes("ConfigMap", "default/settings")
    assert "+    option99 = info" in created
    assert changed == [
        " data:",
        "   ini: |",
        "     ...",
        "     option88 = info",
        "     option89 = info",
        "-    option90 = info",
        "+    option90 = debug",
        "     option91 = info",
        "     option92 = info",
        "   state: # JSON",
        "-    level: info",
        "+    level: debug",
        f'-  long: "...{"x" * 40}info"',
        f'+  long: "...{"x" * 40}debug"',
    ]


def test_a_fork_begins_with_the_states_that_it_was_given(cluster, page):
    cluster.apply(make.nodes(1), make.pod("a"))
    cluster.advance("10m")
    fork = cluster.fork()
    fork.advance("30s")
    fork.node("node-0").fail()
    fork.advance("1m")

    run = page(fork)
    assert [state[:2] for state in run.states("Node", "node-0")] == [(600, "up"), (680, "down")]
    assert run.reasons("default/a") == ["It had this node when the cluster was forked."]


@pytest.mark.parametrize("forked", [False, True])
def test_a_waiting_pod_names_what_is_missing(cluster, page, forked):
    mounts = pod_with(
        "mounts",
        volumes=[{"name": "v", "configMap": {"name": "settings"}}],
        container={"volumeMounts": [{"name": "v", "mountPath": "/v"}]},
    )
    reads = pod_with("reads", container={"envFrom": [{"secretRef": {"name": "keys"}}]})
    cluster.apply(make.nodes(1), mounts, reads)
    cluster.advance("2h")
    cluster = cluster.fork() if forked else cluster

    run = page(cluster)
    for name, missing in (("mounts", 'configmap "settings" not found'), ("reads", 'secret "keys" not found')):
        _, state, detail = run.states("Pod", f"default/{name}")[-1]
        assert state == "waiting"
        assert missing in detail

    cluster.image("*", starts_in="1m")
    cluster.apply(make.config_map("settings"))
    cluster.advance("5m")
    assert page(cluster).states("Pod", "default/mounts")[-1][1] == "ready"


def test_dry_runs_change_nothing(cluster, page):
    cluster.apply(make.nodes(1), make.pod("a"))
    cluster.settle()
    core = client.CoreV1Api()
    core.create_namespaced_pod("default", make.pod("b"), dry_run="All")
    core.delete_namespaced_pod("a", "default", dry_run="All")
    core.create_namespaced_pod_eviction("a", "default", {"metadata": {"name": "a"}}, dry_run="All")
    core.patch_node("node-0", {"spec": {"unschedulable": True}}, dry_run="All")

    run = page(cluster)
    assert [each["name"] for each in run.data["subjects"] if each["type"] == "pod"] == ["default/a"]
    assert run.states("Pod", "default/a")[-1][1] == "ready"
    assert [state for _, state, _ in run.states("Node", "node-0")] == ["up"]
    assert run.marks == run.remarks() == []
    cluster.actions.where(dry_run=True).assert_count(4)


def test_a_delete_whose_response_is_lost_removes_at_its_time(cluster, page):
    cluster.image("*", runs_for="1s")
    cluster.apply(make.nodes(1), pod_with("a", restartPolicy="Never"))
    cluster.advance("3m30s")
    cluster.react("api.delete", raises=LostResponse())
    with pytest.raises(client.ApiException):
        client.CoreV1Api().delete_namespaced_pod("a", "default")

    run = page(cluster)
    assert run.time(run.subject("Pod", "default/a")["end"]) == 210
    assert run.remarks() == ["response lost"]


def test_reboots_crashes_and_evictions_are_marked(cluster, page):
    cluster.apply(make.nodes(1), make.pod("a"), make.pod("b"))
    cluster.settle()
    cluster.pod("b").crash(3)
    cluster.advance("1m")
    cluster.node("node-0").reboot()
    cluster.advance("1m")
    cluster.node("node-0").pressure("memory", evict=1)
    cluster.advance("1m")
    client.CoreV1Api().create_namespaced_pod_eviction("b", "default", {"metadata": {"name": "b"}})

    assert page(cluster).marks == [
        ("fault", "default/b was crashed, with exit code 3"),
        ("fault", "node-0 was rebooted"),
        ("fault", "node-0 came under memory pressure"),
        ("eviction", "default/a was evicted: The node was low on resource: memory."),
        ("eviction", "default/b was evicted: Eviction API: evicting"),
    ]


def test_a_placement_says_why_each_other_node_lost(cluster, page):
    cluster.apply(
        make.node("small", cpu=1), make.node("tainted", taints=["team=ml:NoSchedule"]), make.node("big", cpu=16)
    )
    cluster.apply(make.pod("first", cpu=2))
    cluster.settle()
    cluster.apply(make.node("middling", cpu=3), make.pod("second", cpu=2))
    cluster.settle()

    run = page(cluster)
    verdict, tainted, small = run.reasons("default/first")
    assert verdict == "It was the only node that fitted."
    assert tainted.startswith("tainted: node(s) had untolerated taint")
    assert small == "small: Insufficient cpu (NodeResourcesFit)"
    assert "The runner-up, middling, had" in run.reasons("default/second")[0]
    assert run.subject("Pod", "default/second")["scores"][0] == ["big", "middling", ""]


def test_events_outlast_their_hour(cluster, page):
    cluster.apply(make.config_map("settings"), make.pod("a"))
    about = {"kind": "ConfigMap", "namespace": "default", "name": "settings"}
    event = {"metadata": {"name": "e"}, "involvedObject": about, "type": "Warning", "reason": "Odd", "message": "hm"}
    client.CoreV1Api().create_namespaced_event("default", event)
    cluster.advance("3h")
    assert not cluster.list("Event", fields="reason=Odd")

    run = page(cluster)
    ((_, _, count, *words),) = run.subject("ConfigMap", "default/settings")["events"]
    assert (count, [run.texts[word] for word in words]) == (1, ["client", "Warning", "Odd", "hm"])


def test_a_program_has_its_states(cluster, page):
    program = cluster.start(lambda: time.sleep(1e6), name="sleeper")
    for step in (program.disconnect, program.reconnect, program.kill, program.restart):
        cluster.advance("1m")
        step()
    states = [state[:2] for state in page(cluster).states("Program", "sleeper")]
    assert states == [(0, "running"), (60, "disconnected"), (120, "running"), (180, "stopped"), (240, "running")]


def test_a_long_run_keeps_its_faults_and_says_what_it_dropped(cluster_factory, page, monkeypatch):
    monkeypatch.setattr("harness.api.journal.MOST_CHANGES", 20)
    monkeypatch.setattr("harness.report.page_data.MOST_ROWS", 30)
    cluster = cluster_factory()
    cluster.react("api.create", kind="Pod", times=2, raises=ApiError(500))
    cluster.apply(make.nodes(2), make.deployment("web", 20))
    cluster.advance("1m")

    run = page(cluster)
    assert sum(row[9] for row in run.data["rows"]) == 2
    assert sum(subject["type"] == "pod" for subject in run.data["subjects"]) == 20
    assert run.remarks() == []
    assert "all but the store's last 20 writes" in run.data["leftOut"]


def test_no_secret_gets_into_a_page_or_a_saved_log(cluster, page, tmp_path):
    first, second, refused, patched = 'fi"rst-välue', "second-value\nits-second-line", "refused-value", "patched-value"
    encoded = base64.b64encode(first.encode()).decode()
    copy = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"data": {"old": "b25seS1oZXJl"}})}
    head = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys", "annotations": copy}}
    cluster.apply(head | {"data": {"password": encoded}})
    tokens = []

    def leaky():
        core = client.CoreV1Api()
        core.patch_namespaced_secret("keys", "default", {"stringData": {"password": second}})
        core.create_namespaced_config_map(
            "default", make.config_map("copy", {"url": f"db://me:{first}@db", "json": json.dumps([first])})
        )
        request = {"spec": {"audiences": []}}
        tokens.append(core.create_namespaced_service_account_token("default", "default", request).status.token)
        logging.getLogger("leaky").warning(
            "%s %r %r %s %s %s", encoded, second, first.encode(), refused, patched, tokens
        )
        with pytest.raises(client.ApiException):
            core.create_namespaced_secret("default", head | {"stringData": {"password": refused}})
        with pytest.raises(client.ApiException):
            core.patch_namespaced_secret(
                "keys", "default", [{"op": "add", "path": "/stringData/a/b", "value": patched}]
            )
        with pytest.raises(client.ApiException):
            core.read_namespaced_pod("a", "default")

    cluster.react("api.get", kind="Pod", raises=ApiError(500, f"wrong password {first}"))
    cluster.start(leaky)
    cluster.settle()
    cluster.save_actions(tmp_path / "log.jsonl")

    run = page(cluster)
    everything = json.dumps(run.data) + (tmp_path / "log.jsonl").read_text()
    for secret in ("rst-v", encoded, "second-value", "second-line", refused, patched, "b25seS1oZXJl", tokens[0][-20:]):
        assert secret not in everything
    assert run.writes("Secret", "default/keys")[1][1] == [" data:", "-  password: (hidden)", "+  password: (hidden)"]
    assert "+  url: db://me:(hidden)@db" in run.writes("ConfigMap", "default/copy")[0][1]
