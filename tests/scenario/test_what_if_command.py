"""`what-if --drain`, `--fail` and `--apply`."""

import json

import pytest

from harness import make
from tests.descheduler.support import avoids, policy
from tests.scenario.dumps import database, disks, dump_of, with_one_disk

ZONE = "topology.kubernetes.io/zone"


@pytest.fixture
def what_if(command, tmp_path):
    """Asks about a dump, and gives the exit status and the answer."""

    def ask(dump, *options, apply=None):
        (tmp_path / "dump.json").write_text(dump)
        if apply is not None:
            (tmp_path / "release.json").write_text(json.dumps(apply))
            options += ("--apply", "release.json")
        result = command("what-if", "dump.json", *options, "-o", "json")
        assert result.exit_code in (0, 1), result.stderr
        return result.exit_code, json.loads(result.stdout)

    return ask


def on_node_0(*sources):
    """A dump in which these run on node-0, and node-1 is empty."""
    dump = json.loads(dump_of(make.node("node-0", zone="a"), *sources))
    dump["items"].append(make.node("node-1", zone="b"))
    return json.dumps(dump)


def fates(answer, *keys):
    return {each["workload"]: tuple(each[key] for key in keys) for each in answer["workloads"]}


def test_a_drain_takes_a_single_replica_down_until_its_replacement_starts(what_if):
    dump = on_node_0(make.deployment("web"), make.daemon_set("agent"))

    status, answer = what_if(dump, "--drain", "node-0", "--starts-in", "30s")

    assert (status, answer["removed"]) == (0, 1)
    assert fates(answer, "least", "after", "down_seconds") == {"default/web": (0, 1, 30)}
    assert what_if(dump, "--drain", "node-0", "--max-downtime", "10s")[0] == 0
    assert what_if(dump, "--drain", "node-0", "--max-downtime", "9s")[0] == 1


def test_a_budget_paces_a_drain(what_if):
    dump = on_node_0(make.deployment("web", 3), make.disruption_budget("web", max_unavailable=1))

    status, answer = what_if(dump, "--drain", "node-0")

    assert (status, fates(answer, "least", "after", "down_seconds")) == (0, {"default/web": (2, 3, 0)})


def test_the_budget_that_blocks_is_named(what_if):
    dump = on_node_0(make.deployment("web"), make.disruption_budget("web", min_available=1))

    status, answer = what_if(dump, "--drain", "node-0")

    assert status == 1
    assert [(each["budgets"], each["nodes"]) for each in answer["blocked"]] == [(["default/web"], ["node-0"])]
    assert answer["why_no_evictions"] == ["every eviction was refused"]


def test_a_volume_keeps_a_pod_from_leaving_its_zone(what_if):
    status, answer = what_if(on_node_0(disks("a", "b"), database()), "--drain", f"{ZONE}=a")

    (pending,) = answer["pending"]
    assert (status, pending["pods"]) == (1, ["default/db-0"])
    assert "didn't match PersistentVolume's node affinity" in pending["reason"]


def test_a_failure_costs_the_grace_period_and_the_toleration(what_if):
    status, answer = what_if(on_node_0(make.deployment("web")), "--fail", "node-0")

    assert status == 0
    assert answer["workloads"][0]["down_seconds"] == pytest.approx(50 + 300 + 10, abs=10)


def test_a_watch_that_ends_too_early_says_so(what_if):
    status, answer = what_if(on_node_0(make.deployment("web")), "--drain", "node-0", "--watch", "2s")

    assert status == 1
    assert "a longer --watch" in answer["notes"][0]


def test_a_budget_knows_of_a_failure_before_the_drain_begins(what_if):
    spread = make.stateful_set("db", 2, spec=avoids("db"))
    dump = dump_of(make.nodes(2), spread, make.disruption_budget("db", max_unavailable=1))

    _, answer = what_if(dump, "--fail", "node-0", "--drain", "node-1")

    assert [each["reason"] for each in answer["blocked"]] == ["the budget default/db needs 1 healthy and has 1"]


def test_what_nothing_replaces_after_a_failure_comes_with_its_cause(what_if):
    status, answer = what_if(on_node_0(make.stateful_set("db"), make.pod("bare")), "--fail", "node-0")

    causes = fates(answer, "cause")
    assert status == 1
    assert "no replacement for db-0 until the node returns" in causes["default/db"][0]
    assert causes["default/bare"] == ("it has no controller, so nothing replaces it",)


def test_nothing_is_evicted_when_every_node_fails(what_if):
    status, answer = what_if(on_node_0(make.deployment("web")), "--fail", "node-*")

    assert status == 1
    assert "the node controller has not begun to evict" in answer["why_no_evictions"][0]


def test_an_empty_node_says_so(what_if):
    status, answer = what_if(on_node_0(make.deployment("web")), "--drain", "node-1")

    assert (status, answer["why_no_evictions"]) == (0, ["apart from daemons and static pods, nothing runs there"])


def test_what_was_pending_before_is_noted_and_not_counted(what_if):
    status, answer = what_if(on_node_0(make.deployment("huge", cpu=1000), make.deployment("web")), "--drain", "node-0")

    assert (status, answer["pending"]) == (0, [])
    assert "not counted, as Pending before the change: 1 pod of default/huge" in answer["notes"]


def without_namespace(workload):
    del workload["metadata"]["namespace"]
    return workload


def test_manifests_that_never_fit_do_not_pass(what_if):
    manifests = json.dumps([make.deployment("huge", cpu=1000), make.deployment("web")])

    status, answer = what_if(manifests, "--nodes", "2", "--drain", "node-0")

    assert (status, [each["workload"] for each in answer["pending"]]) == (1, ["default/huge"])
    assert "short of pods even before the change: default/huge" in answer["notes"]


def test_a_release_replaces_the_manifests_in_the_namespace_that_is_given(what_if):
    old, new = (without_namespace(make.deployment("web", image=image)) for image in ("web:1", "web:2"))

    _, answer = what_if(json.dumps(old), "--nodes", "1", "-n", "shop", apply=new)

    assert (answer["removed"], fates(answer, "before")) == (1, {"shop/web": (1,)})


def test_a_release_in_the_wrong_namespace_warns(command, tmp_path):
    (tmp_path / "dump.json").write_text(on_node_0(make.namespace("shop"), make.deployment("web", namespace="shop")))
    release = json.dumps(without_namespace(make.deployment("web")))

    assert "shop/web; to update those" in command("what-if", "dump.json", "--apply", "-", stdin=release).stderr
    assert command("what-if", "dump.json", "--apply", "-", "-n", "shop", stdin=release).stderr == ""


def test_a_release_removes_what_it_no_longer_has(what_if):
    tolerant = make.deployment("web", tolerations=[{"key": "spot", "operator": "Exists"}])
    dump = dump_of(make.node("a", taints=["spot=true:NoSchedule"]), tolerant)

    status, answer = what_if(dump, apply=make.deployment("web"))

    assert status == 1
    assert "untolerated taint" in answer["pending"][0]["reason"]


def test_a_release_keeps_what_an_autoscaler_and_a_restart_have_set(what_if):
    restarted = make.deployment("web", 3)
    restarted["spec"]["template"]["metadata"]["annotations"] = {"kubectl.kubernetes.io/restartedAt": "2025-01-01"}
    release = make.deployment("web")
    del release["spec"]["replicas"]

    status, answer = what_if(on_node_0(restarted), apply=release)

    assert (status, answer["removed"], answer["workloads"]) == (0, 0, [])


def test_an_assumed_volume_follows_its_pod_where_there_are_no_zones(what_if):
    manifests = json.dumps(database(2))

    status, answer = what_if(manifests, "--nodes", "2", "--drain", "node-0")

    assert (status, answer["removed"]) == (0, 1)
    assert "the input has no PodDisruptionBudget, so none holds the drain back" in answer["notes"]


def test_a_disk_that_a_failed_node_holds_is_named(what_if):
    dump = json.loads(dump_of(make.node("old", zone="a"), disks("a"), with_one_disk()))
    dump["items"].append(make.node("new", zone="a"))

    status, answer = what_if(json.dumps(dump), "--fail", "old")

    assert status == 1
    assert answer["pending"][0]["reason"].startswith("Multi-Attach error for volume")


def test_a_watch_that_ends_before_the_failure_is_noticed_says_so(what_if):
    _, answer = what_if(on_node_0(make.deployment("web")), "--fail", "node-0", "--watch", "30s")

    assert answer["why_no_evictions"] == ["--watch ends before Kubernetes notices that node-0 went silent"]


def test_nodes_are_named_in_a_row_or_as_kubectl_prints_them(what_if):
    _, answer = what_if(json.dumps(make.nodes(4)), "--drain", "node-0,node-1", "--drain", "node/node-3")

    assert answer["change"] == "Draining node-0, node-1, node-3"


def test_a_stand_in_replaces_the_pods_of_an_operator(what_if):
    pod = make.pod("cache-0")
    owner = {"apiVersion": "example.com/v1", "kind": "Cache", "name": "cache", "uid": "1", "controller": True}
    dump = json.loads(on_node_0(pod))
    next(each for each in dump["items"] if each["kind"] == "Pod")["metadata"]["ownerReferences"] = [owner]

    status, answer = what_if(json.dumps(dump), "--drain", "node-0")

    assert (status, fates(answer, "kind", "after")) == (0, {"default/cache": ("Cache", 1)})
    assert any("a stand-in recreated" in note for note in answer["notes"])


def test_a_release_that_does_not_fit_leaves_the_old_pods_serving(what_if):
    status, answer = what_if(on_node_0(make.deployment("web", 2)), apply=make.deployment("web", 2, cpu=1000))

    assert (status, answer["removed"], answer["workloads"]) == (1, 0, [])
    assert "2 Insufficient cpu" in answer["pending"][0]["reason"]


def test_a_release_that_pod_security_refuses(what_if):
    strict = make.namespace("strict", {"pod-security.kubernetes.io/enforce": "restricted"})
    web = without_namespace(make.deployment("web"))

    status, answer = what_if(on_node_0(strict, make.pod("other")), "-n", "strict", apply=web)

    (refused,) = answer["refused"]
    assert (status, refused["workload"]) == (1, "strict/web")
    assert "violates PodSecurity" in refused["reason"]


def test_a_release_comes_before_the_drain_and_its_hooks_do_not_run(what_if):
    hook = make.job("migrate", cpu=1000)
    hook["metadata"]["annotations"] = {"helm.sh/hook": "pre-upgrade"}
    release = [make.disruption_budget("web", min_available=1), hook]

    _, answer = what_if(on_node_0(make.deployment("web")), "--drain", "node-0", apply=release)

    assert (len(answer["blocked"]), answer["pending"]) == (1, [])
    assert "helm's hooks and tests are not run: migrate" in answer["notes"]


def test_a_policy_that_evicts_nothing_says_why(command, tmp_path):
    (tmp_path / "dump.json").write_text(on_node_0(make.pod("bare")))
    text = json.dumps(policy(PodLifeTime={"states": ["Running"]}))

    answer = json.loads(command("what-if", "dump.json", "--policy", "-", "-o", "json", stdin=text).stdout)

    assert answer["why_no_evictions"][0].startswith("PodLifeTime: BarePods kept 1 pod, such as default/bare")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "give either --policy, or any of --drain, --fail and --apply"),
        (("--drain", "node0"), 'no node matches "node0"; did you mean "node-0"?'),
        (("--fail", "zone=a"), f'none has the label "zone"; did you mean "{ZONE}"?'),
        (("--fail", f"{ZONE}=c"), f'the values of "{ZONE}" are a'),
        (("--fail", "a"), f"to choose by that label, write {ZONE}=a"),
        (("--drain", "node-0,node-7"), 'no node matches "node-7"'),
        (("--apply", "absent.yaml"), "absent.yaml"),
        (("--drain", "node-0", "--cycles", "2"), "--cycles is only for --policy"),
        (("--drain", "node-0", "--watch", "soon"), "--watch"),
        (("--drain", "node-0", "--nodes", "2"), "there is a node named node-0 already"),
        (("--drain", "node-0", "--nodes", "{count:2}"), "with a space after each colon"),
    ],
)
def test_bad_input_names_its_cause(command, options, message):
    result = command("what-if", "-", *options, stdin=json.dumps(make.node("node-0", zone="a")))

    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_manifests_need_nodes(command):
    result = command("what-if", "-", "--drain", "node-0", stdin=json.dumps(make.deployment("web")))

    assert result.exit_code == 2
    assert "has no Node; add some with --nodes" in result.stderr
