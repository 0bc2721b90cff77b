import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from harness import ConfigError, ManifestError, make
from harness.report import read_actions
from harness.scenario import json_schema, read_scenarios

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "scenarios").glob("*.scenario.yaml"))
SAMPLES = Path(__file__).parent / "samples"
HEAD = "apiVersion: kube-harness/v1\nkind: Scenario\ncluster: {nodes: [{name: node, count: 2, zones: 2}]}\nsteps:\n"
POD = "  - apply: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: i}]}}\n"


@pytest.fixture
def write(tmp_path):
    def write(steps):
        (tmp_path / "s.yaml").write_text(HEAD + steps)
        return tmp_path / "s.yaml"

    return write


def test_a_python_test_carries_on_with_a_scenarios_cluster(run_scenario, write):
    cluster = run_scenario(write(POD + "  - advance: 1h\n"))
    cluster.pod("a").crash()
    cluster.advance(1)
    assert cluster.get("Pod", "a")["status"]["containerStatuses"][0]["restartCount"] == 1


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name.partition(".")[0])
def test_each_example_fails_when_its_last_count_is_wrong(example, tmp_path):
    (tmp_path / "manifests").symlink_to(example.parent / "manifests")
    before, _, after = re.split(r"(?s)(count: (?:\d+|\{min: \d+\}))(?!.*count: )", example.read_text())
    (tmp_path / "broken.yaml").write_text(f"{before}count: 99{after}")
    with pytest.raises(AssertionError, match=r"broken.yaml:\d+: .*expected 99 "):
        read_scenarios(tmp_path / "broken.yaml")[0].run()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (
            "expect: {pods: {phase: Pending}}",
            r"expected at least 1 Pod with \{phase: Pending\}, found 0\n  others +default/a +Running",
        ),
        ("expect: {pods: {count: {min: 2, max: 3}}}", "expected 2 to 3 Pod, found 1"),
        ("expect: {pods: {has: {status.phase: Failed}}}", 'expected status.phase to be "Failed", found "Running"'),
        ("expect: {pods: {has: {status.reason: x}}}", "found nothing.*\n  latest +#"),
        ("expect: {nodes: {has: {status.capacity.cpu: 32001m}}}", 'found "32"'),
        ("expect: {pods: {has: {spec: {containers: [{image: j}]}}}}", "expected spec to be"),
        ("expect: {pods: {why_pending: cpu}}", "to be Pending for .cpu., found Running"),
        (
            "expect: {pods: {spread: {over: zone, max_skew: 0}}}",
            "skew of at most 0 over zone, found zone-0: ., zone-1: .",
        ),
        ("expect: {pods: {spread: {over: rack, max_skew: 1}}}", "no node has the label rack"),
        ("expect: {actions: {point: api.evict}}", "expected at least 1 action.* found 0.*\n  nearest"),
        ("expect: {actions: {order: [agent.command, scheduler.bind]}}", "found no scheduler.bind after"),
        ("run_until: {timeout: 5m, pods: {count: 2}}", "after waiting 5m, expected 2 Pod, found 1"),
        ("react: {point: api.evict, raises: 429}", "never fired"),
        ("drain: node-*", "declare no controller|no controller|force"),
    ],
)
def test_a_failure_has_the_line_and_expected_against_found(run_scenario, write, step, message):
    with pytest.raises(AssertionError, match=rf"s\.yaml:6: (?s:.*)(?:{message})"):
        run_scenario(write(f"{POD}  - {step}\n"))


def test_always_blames_the_step_and_names_the_action(run_scenario, write):
    with pytest.raises(
        AssertionError, match=r"s.yaml:7: the invariant of \S+s.yaml:6 was broken by api.delete Pod default/a"
    ) as failure:
        run_scenario(write(POD + "  - always: {pods: {terminating: false}}\n  - delete: {kind: Pod, name: a}\n"))
    assert "s.yaml:6: expected at least 1 Pod with {terminating: false}, found 0\n" in str(failure.value)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("advnace: 5m", 'unknown step "advnace"; did you mean "advance"'),
        ("advance: 5 minutes", "'5 minutes' is not a duration"),
        ("{advance: 1, drain: a}", "a step does one thing"),
        ("expect: {pods: {lables: a=b}}", 'unknown key "lables"; did you mean "labels"'),
        ("expect: {pods: {phase: running}}", 'did you mean "Running"'),
        ("expect: {pods: {count: three}}", "expected a whole number or a mapping, found 'three'"),
        ("expect: {pods: {labels: a in b}}", "label selector"),
        ("expect:", "expected a mapping, found nothing"),
        ("react: {point: api.evcit}", 'did you mean "api.evict"'),
        ("react: {times: 1}", '"point" is missing'),
        ("expect: {pods: {has: {status.phse: null}}}", 'no field "phse"; did you mean "phase"'),
        ("expect: {pods: {has: {spec: {containers: [{imag: null}]}}}}", 'did you mean "image"'),
        ("expect: {pods: {has: {spec.containers.image: null}}}", "choose an item first"),
        ("expect: {pods: {has: {metadata.labels.a.b/c: null}}}", "a key that has dots"),
        ("expect: {pods: {has: {'spec.containers[': null}}}", "is not a path"),
        ("expect: {pods: {count: {min: 7, max: 2}}}", "the min, 7, is above the max, 2"),
        ("expect: {pods: {spread: {over: node}}}", "needs one of max_skew, domains, each"),
        ("run_until: {timeout: 1m}", "needs one of pods"),
        ("deschedule", "is a colon missing"),
        ("react: {point: api.evict, raises: '429'}", "drop the quotes"),
        ("react: {point: api.evict, raises: 429, returns: true}", "has both"),
        ("fail: 7", "quote it"),
        ("apply: missing.yaml", "no file or folder"),
        ("apply: {file: a.yaml, namespace: shop}", 'unknown key "file"; the keys here are from, namespace'),
        ("helm: ./missing", "no file or folder"),
        ("kustomize: {folder: .}", "the folder has no kustomization.yaml"),
        ("apply: {apiVersion: v1, kind: Pod, sepc: {}}", 'unknown field "sepc"; did you mean "spec"'),
    ],
)
def test_a_mistake_is_found_before_any_step_runs(write, step, message):
    with pytest.raises(ManifestError, match=rf"s\.yaml:6: .*{message}"):
        read_scenarios(write(f"{POD}  - {step}\n"))


def test_a_step_that_cannot_be_done_is_bad_input(run_scenario, write):
    with pytest.raises(ManifestError, match=r'yaml:5: no node matches "nod-0"; did you mean "node-0"'):
        run_scenario(write("  - fail: nod-0\n"))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("expect: {pods: {node: nod-0, count: 0}}", 'no node of this scenario ever matches "nod-0"; did you mean'),
        ("always: {actions: {namespace: defualt, count: 0}}", 'did you mean "default"'),
        ("crash: {pod: '*', count: 2}", "matches only 1"),
    ],
)
def test_a_step_about_what_is_not_there_does_not_pass(run_scenario, write, step, message):
    with pytest.raises(ManifestError, match=rf"s\.yaml:6: .*{message}"):
        run_scenario(write(f"{POD}  - {step}\n"))


def test_an_expectation_may_name_a_node_that_has_gone(run_scenario, write):
    steps = "  - delete: {kind: Node, name: node-*, count: 1}\n  - expect: {pods: {node: node-0, count: 0}}\n"
    assert [node.name for node in run_scenario(write(steps)).list("Node")] == ["node-1"]


def test_fields_compare_as_kubernetes_means_them(run_scenario, write):
    workload = json.dumps(make.deployment("web", cpu="64", memory="1Gi"))
    requests = "{spec.template.spec.containers: [{resources: {requests: {cpu: 64000m, memory: 1024Mi}}}]}"
    steps = [f"apply: {workload}"]
    steps += [f"expect: {{objects: {{kind: deploy, has: {has}}}}}" for has in ("{status.readyReplicas: 0}", requests)]
    cluster = run_scenario(write("".join(f"  - {step}\n" for step in steps)))
    assert "readyReplicas" not in cluster.get("Deployment", "web")["status"]


def test_apply_puts_objects_in_a_namespace(run_scenario, write, tmp_path):
    (tmp_path / "map.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
    cluster = run_scenario(write("  - apply: {from: [map.yaml], namespace: kube-public}\n"))
    assert cluster.get("ConfigMap", "a", "kube-public")


def test_a_job_can_run_forever(run_scenario, write):
    job = json.dumps(make.job("a"))
    cluster = run_scenario(write(f"  - image: {{glob: '*', runs_for: forever}}\n  - apply: {job}\n  - advance: 1d\n"))
    assert cluster.get("Job", "a")["status"]["active"] == 1


def test_the_descheduler_runs_at_an_interval(run_scenario, write):
    steps = "  - fake_plugin: {name: f, reactors: [{point: Balance, returns: true}]}\n"
    cluster = run_scenario(write(steps + "  - deschedule_every: {interval: 1m}\n  - advance: 150\n"))
    cluster.actions.where("descheduler.balance").assert_count(3)


def test_a_bad_policy_is_found_before_any_step_runs(write):
    with pytest.raises(ConfigError, match=r"s\.yaml:5: .*profiles"):
        read_scenarios(
            write("  - deschedule: {apiVersion: descheduler/v1alpha2, kind: DeschedulerPolicy, profiles: 1}")
        )


def test_two_nodes_of_one_name_are_refused():
    with pytest.raises(ManifestError, match="2 nodes are named node-0"):
        read_scenarios(HEAD.replace("}]}", "}, {name: node-0}]}") + POD)


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(ManifestError, match="not kube-harness/v2; upgrade"):
        read_scenarios(HEAD.replace("/v1", "/v2"))


def test_the_schema_for_editors_is_current_and_takes_every_example():
    schema = json.loads((Path(__file__).parents[2] / "docs" / "scenario.schema.json").read_text())
    assert schema == json_schema(), "run: kube-harness schema > docs/scenario.schema.json"
    for example in EXAMPLES:
        jsonschema.validate(yaml.safe_load(example.read_text()), schema)


# The samples are what users stored with a release. Add to them, but never change one.


def test_a_v1_scenario_with_every_step_still_runs(run_scenario):
    steps = {name for step in yaml.safe_load((SAMPLES / "every-step-v1.yaml").read_text())["steps"] for name in step}
    assert len(steps) == 24
    assert run_scenario(SAMPLES / "every-step-v1.yaml").seed == 5


def test_a_v1_action_log_still_opens():
    (actions,) = read_actions(SAMPLES / "actions-v1.jsonl")
    assert len(actions) == sum('"index"' in line for line in (SAMPLES / "actions-v1.jsonl").read_text().splitlines())
    refused = actions.where("api.evict", failed=True, labels="app=web", actor="client", outcome="429*")
    assert [(action.node, action.time.isoformat()) for action in refused] == [
        ("worker-0", "2025-01-01T00:00:00+00:00")
    ] * 2


def test_a_saved_log_reads_back_the_same(run_scenario, write, tmp_path):
    cluster = run_scenario(write(POD + "  - crash: a\n  - advance: 1m\n"))
    cluster.save_actions(tmp_path / "log.jsonl")
    (saved,) = read_actions(tmp_path / "log.jsonl")
    assert [(it.index, it.time, it.point, it.name, it.node, it.command) for it in saved] == [
        (it.index, it.time, it.point, it.name, it.node, it.command) for it in cluster.actions
    ]


@pytest.mark.parametrize("reason", ['configmap "absent" not found', "ContainerCreating"])
def test_why_pending_knows_what_only_an_event_tells(run_scenario, reason):
    pod = make.pod("p", spec={"volumes": [{"name": "settings", "configMap": {"name": "absent"}}]})
    pod["spec"]["containers"][0]["volumeMounts"] = [{"name": "settings", "mountPath": "/settings"}]
    steps = [{"apply": pod}, {"expect": {"pods": {"why_pending": reason}}}]
    scenario = {"apiVersion": "kube-harness/v1", "kind": "Scenario", "cluster": {"nodes": 1}, "steps": steps}

    assert run_scenario(json.dumps(scenario)).get("Pod", "p")["status"]["phase"] == "Pending"
