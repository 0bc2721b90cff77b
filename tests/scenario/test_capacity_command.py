"""`capacity`."""

import json

import pytest

from harness import Cluster, make
from tests.descheduler.support import avoids, spreads
from tests.scenario.dumps import database, disks, dump_of, with_one_disk


@pytest.fixture
def capacity(command, tmp_path):
    """Asks about a dump, and gives the exit status and the answer."""

    def ask(dump, *arguments, file=None):
        (tmp_path / "dump.json").write_text(dump)
        if file is not None:
            (tmp_path / "file.json").write_text(json.dumps(file))
            arguments += ("file.json",)
        result = command("capacity", "dump.json", *arguments, "-o", "json")
        assert result.exit_code in (0, 1), result.stderr
        return result.exit_code, json.loads(result.stdout)

    return ask


@pytest.mark.parametrize("spec", [{}, avoids("web"), spreads("web")], ids=["plain", "anti-affinity", "spread"])
def test_as_many_replicas_fit_as_scaling_up_would_run(capacity, spec):
    nodes = [make.node("a", zone="a", cpu=8), make.node("b", zone="b", cpu=3), make.node("c", zone="a", cpu=2)]
    dump = dump_of(nodes, make.deployment("web", cpu=1, spec=spec))
    with Cluster() as cluster:
        cluster.apply(nodes, make.deployment("web", 15, cpu=1, spec=spec))
        cluster.settle()
        running = len(cluster.list("Pod", fields="status.phase=Running"))

    status, answer = capacity(dump, "deployment/web")

    assert (status, answer["workloads"][0]["replicas"]) == (0, running - 1)


def test_no_room_exits_with_1_and_says_why(capacity):
    status, answer = capacity(dump_of(make.nodes(2, cpu=1), make.deployment("web", 2, cpu=1)), "deployment/web")

    assert (status, answer["workloads"][0]["limit"]) == (1, "0/2 nodes are available: 2 Insufficient cpu.")


def test_the_workloads_of_a_file_share_the_room(capacity):
    dump = dump_of(make.nodes(1, cpu=5), make.pod("old", cpu=1))
    file = [make.deployment("a", cpu=1), make.deployment("b", cpu=1)]

    assert [capacity(dump, "--replicas", number, file=file)[0] for number in "23"] == [0, 1]


@pytest.mark.parametrize("shape", ["node-0", "{cpu: 4}"])
def test_new_nodes_lose_room_to_daemons_and_are_dealt_over_the_zones(capacity, shape):
    dump = dump_of(make.nodes(2, zones=2, cpu=4), make.daemon_set("agent", cpu=1))

    status, answer = capacity(dump, "--node", shape, file=make.deployment("web", 6, cpu=2))

    assert (status, answer["nodes"], answer["by_zone"]) == (0, 4, {"zone-0": 2, "zone-1": 2})


def test_the_nodes_for_pending_pods_include_the_members_that_a_stateful_set_has_yet_to_make(capacity):
    dump = dump_of(make.nodes(1, cpu=2), make.stateful_set("db", 4, cpu=2))

    assert capacity(dump, "--node", "node-0")[1]["nodes"] == 3


def test_new_nodes_go_where_the_volumes_can_be(capacity):
    dump = dump_of(make.nodes(2, zones=2, cpu=1), disks("zone-1"), make.pod("old"))

    assert capacity(dump, "--node", "{cpu: 2}", file=database(2, cpu=2))[1]["by_zone"] == {"zone-1": 2}


@pytest.mark.parametrize(("replicas", "wanted"), [(1, 3), (4, 4), (9, 5)])
def test_a_file_asks_for_what_its_autoscaler_allows(capacity, replicas, wanted):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    autoscaler = {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "web"},
        "spec": {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 5},
    }
    chart = [make.deployment("web", replicas), make.deployment("other"), autoscaler]

    _, answer = capacity(json.dumps(make.nodes(1)), "--node", "node-0", file=chart)

    assert [each["wanted"] for each in answer["workloads"]] == [wanted, 1]


def test_replicas_that_share_a_disk_warn_and_a_daemon_set_has_none(command):
    dump = dump_of(make.node("a", zone="a", pods=9), disks("a"), with_one_disk(), database(), make.daemon_set("agent"))

    assert "share the ReadWriteOnce claim data" in command("capacity", "-", "deployment/app", stdin=dump).stderr
    assert command("capacity", "-", "statefulset/db", stdin=dump).stderr == ""
    assert "no replicas to count" in command("capacity", "-", "daemonset/agent", stdin=dump).stderr


def test_a_workload_without_its_kind_is_pointed_out(command):
    result = command("capacity", "-", "web", stdin=dump_of(make.nodes(1), make.deployment("web")))

    assert 'did you mean "deployment/web"?' in result.stderr


def test_a_shape_that_is_too_small_says_so(capacity):
    dump = dump_of(make.nodes(1, cpu=1), make.deployment("web", cpu=8))

    status, answer = capacity(dump, "--node", "{cpu: 4}")

    assert (status, answer["nodes"]) == (1, 0)
    assert answer["workloads"][0]["reason"] == "a new node would not take it: Insufficient cpu"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "name a WORKLOAD"),
        (("deployment/absent",), '"absent" not found'),
        (("absent.yaml",), "absent.yaml: No such file"),
        (("--node", "node-9"), '"node-9" not found'),
        (("--node", "m5.large"), "or a shape such as"),
        (("--node", "{cpus: 4}"), 'did you mean "cpu"?'),
        (("--node", "cpu=4"), "--node takes YAML such as"),
    ],
)
def test_bad_input_names_its_cause(command, arguments, message):
    result = command("capacity", "-", *arguments, stdin=json.dumps(make.nodes(1)))

    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
