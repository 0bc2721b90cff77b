import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml

from harness import make
from harness.report import read_actions

GOOD = "apiVersion: kube-harness/v1\nkind: Scenario\ncluster: {nodes: 2}\nsteps:\n  - expect: {nodes: {count: 2}}\n"
BAD = GOOD.replace("count: 2", "count: 3") + 'name: "<b>&\\e[31m</script>"\n'


@pytest.fixture(autouse=True)
def scenario_files(tmp_path):
    (tmp_path / "good.scenario.yaml").write_text(GOOD)
    (tmp_path / "bad.scenario.yaml").write_text(BAD)


@pytest.fixture
def dump(cluster, tmp_path):
    cluster.apply(
        make.node("small", cpu=1), make.node("large", cpu=8), make.pod("huge", cpu=16), make.pod("mid", cpu=2)
    )
    cluster.settle()
    items = [*cluster.list("Node"), *cluster.list("Pod")]
    (tmp_path / "dump.json").write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    return "dump.json"


def test_exit_codes_tell_success_failure_and_bad_input_apart(command):
    assert command("run", "good.scenario.yaml").exit_code == 0
    failed = command("run", ".")
    assert failed.exit_code == 1
    assert "bad.scenario.yaml:5: expected 3 Node, found 2" in failed.output
    assert failed.output.endswith("1 passed, 1 failed\n")
    refused = command("run", "good.scenario.yaml", "missing.yaml")
    assert (refused.exit_code, refused.stderr) == (2, "Error: missing.yaml: No such file or directory\n")


def test_standard_input_seeds_and_json(command):
    result = command("run", "-", "--seed", "4", "--seeds", "3", "-o", "json", stdin=GOOD.encode("utf-16"))
    answer = json.loads(result.output)
    assert [(run["seed"], run["outcome"]) for run in answer["results"]] == [(4, "passed"), (5, "passed"), (6, "passed")]


def test_users_text_stays_text_in_every_output(command, tmp_path):
    result = command("run", ".", "--junit", "out/junit.xml", "--actions", "log.jsonl", "--report", "page.html")
    assert "\x1b" not in result.output
    suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite[0].get("name") == "<b>&\\x1b[31m</script>"
    assert (tmp_path / "page.html").read_text().count("</script>") == 2
    assert [len(actions) for actions in read_actions(tmp_path / "log.jsonl")] == [2, 2]


def test_bad_input_leaves_earlier_output_as_it_was(command, tmp_path):
    (tmp_path / "junit.xml").write_text("earlier")
    assert command("run", "-", "--junit", "junit.xml", stdin="steps: [").exit_code == 2
    assert (tmp_path / "junit.xml").read_text() == "earlier"


def test_explain_takes_a_name(command, dump):
    result = command("explain", dump, "default/huge")
    assert "default/huge stays Pending: 0/2 nodes are available: 2 Insufficient cpu." in result.output
    misspelt = command("explain", dump, "hueg")
    assert (misspelt.exit_code, 'did you mean "default/huge"' in misspelt.stderr) == (2, True)


def test_explain_takes_a_workload_on_standard_input(command, dump):
    result = command("explain", dump, "-", "-o", "json", stdin=yaml.safe_dump(make.deployment("web", cpu=4)))
    answer = json.loads(result.output)
    assert answer["feasible"] == ["large"]
    assert answer["rejected"] == {"small": {"plugin": "NodeResourcesFit", "reasons": ["Insufficient cpu"]}}


def test_explain_says_where_a_bound_pod_is_now(command, dump):
    assert command("explain", dump, "pod/mid").stdout.startswith("default/mid is on large. If it were scheduled again")
    assert json.loads(command("explain", dump, "mid", "-o", "json").stdout)["current_node"] == "large"


def test_explain_takes_a_workload_of_a_new_namespace_and_says_what_it_assumed(command, dump):
    result = command("explain", dump, "-", stdin=json.dumps(make.daemon_set("logs", cpu=4, namespace="ops")))
    assert "ops/logs goes to large" in result.stdout
    assert "no namespace ops" in result.stderr
    assert "without the tolerations" in result.stderr


def test_a_dump_gets_an_answer_and_warnings_for_what_is_left_out_or_lacking(command, dump, tmp_path):
    foreign = [("serving.knative.dev/v1", "Service"), ("longhorn.io/v1", "Node"), ("cert-manager.io/v1", "Issuer")]
    foreign += [("apiextensions.k8s.io/v1", "CustomResourceDefinition"), ("policy/v1beta1", "PodDisruptionBudget")]
    more = [{"apiVersion": version, "kind": kind, "metadata": {"name": "a"}} for version, kind in foreign]
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    more.append(make.pod("db", namespace="shop", node="gone", spec={"volumes": volumes}))
    text = (tmp_path / dump).read_text() + json.dumps(more)

    result = command("explain", "-", "huge", "-o", "json", stdin=text)

    assert list(json.loads(result.stdout)["rejected"]) == ["large", "small"]
    for words in (*(f"1 {kind} ({version})" for version, kind in foreign), "lacks: gone", "labels: shop", "pvc,pv"):
        assert words in result.stderr


def test_a_dump_keeps_its_placement_policies(command, dump, tmp_path):
    spec = {"enforcementMode": "Strict", "podSelector": {}, "nodeSelector": {"matchLabels": {"spot": "yes"}}}
    policy = {
        "apiVersion": "placement-policy.scheduling.x-k8s.io/v1alpha1",
        "kind": "PlacementPolicy",
        "metadata": {"name": "spot"},
        "spec": spec | {"policy": {"action": "Must", "targetSize": "100%"}},
    }
    result = command("explain", "-", "mid", stdin=(tmp_path / dump).read_text() + json.dumps(policy))
    assert ("didn't match placement policy" in result.stdout, result.stderr) == (True, "")


def test_what_if_fails_on_a_loop(command, cluster, tmp_path):
    cluster.apply(make.nodes(2, cpu=4), make.deployment("big", cpu=3))
    cluster.settle()
    objects = [obj for kind in ("Node", "Pod", "ReplicaSet", "Deployment") for obj in cluster.list(kind)]
    (tmp_path / "dump.yaml").write_text(yaml.safe_dump_all(objects))

    def what_if(target, *options):
        arguments = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": target}}
        profile = {
            "name": "a",
            "pluginConfig": [{"name": "LowNodeUtilization", "args": arguments}],
            "plugins": {"balance": {"enabled": ["LowNodeUtilization"]}},
        }
        policy = {"apiVersion": "descheduler/v1alpha2", "kind": "DeschedulerPolicy", "profiles": [profile]}
        return command("what-if", "dump.yaml", "--policy", "-", *options, stdin=json.dumps(policy))

    assert what_if(80).exit_code == 0
    looping = what_if(50, "-o", "json")
    assert looping.exit_code == 1
    assert [loop["strategy"] for loop in json.loads(looping.output)["loops"]] == ["LowNodeUtilization"]
    assert what_if(500).exit_code == 2


def test_help_loads_no_cluster():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "harness", "--help"], capture_output=True, text=True, check=True
    )
    assert "what-if" in done.stdout
    assert "numpy" not in done.stderr
    assert "harness.api" not in done.stderr
