"""Choosing, adding and replacing nodes, and steps that must be refused."""

import json

import pytest

from harness import ManifestError, make

ZONE = "topology.kubernetes.io/zone"
HEAD = """
apiVersion: kube-harness/v1
kind: Scenario
cluster:
  nodes:
    - {name: w, count: 4, zones: [a, b], cpu: 4, memory: 8Gi, labels: {pool: main}}
    - {name: gpu, labels: {pool: gpu}, taints: [gpu], resources: {example.com/gpu: 2}}
steps:
"""
WEB = f"apply: {json.dumps(make.deployment('web', 4))}"


@pytest.fixture
def run(run_scenario):
    return lambda *steps: run_scenario(HEAD + "".join(f"  - {step}\n" for step in steps))


def names(cluster, **selectors):
    return [node.name for node in cluster.list("Node", **selectors)]


@pytest.mark.parametrize(
    ("steps", "cordoned"),
    [
        ([f"cordon: {{labels: {ZONE}=b}}"], ["w-1", "w-3"]),
        (["drain: {labels: {pool: main}, count: 3}"], ["w-0", "w-1", "w-2"]),
        ([f"cordon: {{node: 'w-[01]', labels: {ZONE}=b}}"], ["w-1"]),
        (["cordon: [gpu, 'w-[23]']"], ["gpu", "w-2", "w-3"]),
        (["cordon: {zone: a}"], ["w-0", "w-2"]),
        (["cordon: {zone: a, labels: 'kubernetes.io/hostname notin (w-0, w-1)'}"], ["w-2"]),
        (["cordon: {count: 1}", "drain: {count: 1}"], ["gpu", "w-0"]),
        (["cordon: 'w-[23]'", "uncordon: {count: 1}"], ["w-3"]),
        (["patch: {kind: Node, labels: pool=gpu, patch: {spec: {unschedulable: true}}}"], ["gpu"]),
    ],
)
def test_nodes_are_chosen_by_name_labels_and_count(run, steps, cordoned):
    assert names(run(*steps), fields="spec.unschedulable=true") == cordoned


def test_a_count_fails_healthy_nodes_and_recovers_failed_ones(run):
    fail = f"fail: {{labels: {ZONE}=b, count: 1}}"
    run(fail, fail, "recover: {count: 1}", "advance: 1m", "expect: {nodes: {ready: false, has: {metadata.name: w-3}}}")


def test_pods_are_chosen_by_labels(run):
    cluster = run(WEB, "crash: {labels: app=web, count: 3}", "advance: 1")
    assert sum(pod["status"]["containerStatuses"][0]["restartCount"] for pod in cluster.list("Pod")) == 3


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("fail: {labels: zone=a}", f'none has the label "zone"; did you mean "{ZONE}"?'),
        (f"fail: {{labels: {ZONE}=c}}", f'the values of "{ZONE}" are a, b'),
        (f"fail: {{labels: 'pool=gpu,{ZONE}=a'}}", "each term is met, but never all together"),
        ("fail: {node: w-*, labels: pool=gpu}", 'no node named "w-*" matches the labels "pool=gpu"'),
        ("fail: {labels: pool=gpu, count: 2}", 'the count is 2, but "pool=gpu" matches only 1'),
        ("fail: pool=gpu", 'to choose by labels, write {labels: "pool=gpu"}'),
        ("fail: {zone: c}", f'the values of "{ZONE}" are a, b'),
        ("fail: [w-0, cpu]", 'no node matches "cpu"'),
        ("fail: {zone:a}", "a colon needs a space after it"),
        ("fail: {labels: {}}", "the labels are empty"),
        ("fail: {labels: pool=main,disk=ssd}", "inside braces a comma ends a value"),
        ("fail: {labels: pool=$(pool)}", "only for a name in the scenario's matrix"),
        ("fail:", "expected text, a list or a mapping, found nothing; a mapping here takes node, zone, labels, count"),
        ("{refused: , drain: w-0}", "is a dash or an indent missing?"),
        ("drain: w", 'did you mean "w-*"?'),
        ("drain: {timeout: 1m}", "needs one of node, labels and count"),
        ("delete: {kind: Pod}", "needs one of name, labels and count"),
        ("delete: {kind: Deployment, name: web, namespace: shop}", "in the namespace shop, but some do in default"),
        ("add_nodes: {name: gpu}", "there is a node named gpu already"),
        ("refused: {drain: nowhere}", 'no node matches "nowhere"'),
        ("refused: {message: budget}", "refused takes one step"),
        ("refused: {drain: w-0, code: 429}", "drain is not refused with a code"),
    ],
)
def test_a_step_that_chooses_nothing_names_the_cause(run, step, message):
    with pytest.raises(ManifestError, match=":10: ") as failure:
        run(WEB, step)
    assert message in str(failure.value)


def test_a_new_node_never_has_the_name_of_an_old_one(run):
    cluster = run("delete: {kind: Node, name: w-3}", "add_nodes: [{name: w, count: 1}, {name: big}]", "add_nodes: 1")
    assert names(cluster) == ["big", "gpu", "w-0", "w-1", "w-2", "w-4", "w-5"]


def test_more_nodes_of_a_group_are_like_its_first(run):
    cluster = run("add_nodes: 2", "add_nodes: {name: w, count: 1, zone: c, labels: {disk: ssd}}")

    added = cluster.list("Node", labels="pool=main")[4:]
    assert [node.labels[ZONE] for node in added] == ["a", "b", "c"]
    assert [node["status"]["allocatable"]["cpu"] for node in added] == ["4", "4", "4"]
    with pytest.raises(ManifestError, match="which group, of w, spare"):
        run("add_nodes: {name: spare, count: 1}", "add_nodes: 1")
    with pytest.raises(ManifestError, match="only its autoscaler grows"):
        run("node_group: {name: pool, max_size: 2}", "add_nodes: {name: pool, count: 1}")


def test_a_failed_node_is_replaced_with_no_drain(run):
    run(WEB, "fail: w-0", "replace_nodes: w-0", "advance: 2m", "expect: {pods: {ready: true, count: 4}}")


@pytest.mark.parametrize(("surge", "order"), [("true", ["create", "delete"]), ("false", ["delete", "create"])])
def test_nodes_are_replaced_one_by_one(run, surge, order):
    cluster = run(WEB, f"replace_nodes: {{labels: {ZONE}=b, surge: {surge}, starts_in: 2m, pause: 1m}}")

    changes = [it for it in cluster.actions.where("api.*", kind="Node") if it.point in ("api.create", "api.delete")]
    assert [action.point for action in changes[5:]] == [f"api.{verb}" for verb in order * 2]
    assert names(cluster, labels=f"{ZONE}=b") == ["w-4", "w-5"]
    assert (cluster.now - changes[0].time).total_seconds() == 360
    assert cluster.get("Deployment", "web")["status"]["readyReplicas"] == 4


def test_a_new_node_is_like_the_old_one_apart_from_what_is_said(run):
    cluster = run("cordon: gpu", "replace_nodes: {node: gpu, with: {name: next, cpu: 8, labels: {image: new}}}")

    node = cluster.get("Node", "next-0")
    assert node["spec"]["taints"] == [{"key": "gpu", "effect": "NoSchedule"}]
    assert [node.labels[key] for key in ("pool", "image", "kubernetes.io/hostname")] == ["gpu", "new", "next-0"]
    assert [node["status"]["allocatable"][key] for key in ("cpu", "memory", "example.com/gpu")] == ["8", "128Gi", "2"]


def test_a_replacement_leaves_alone_the_name_that_an_autoscaler_is_waiting_for(run):
    cluster = run(
        "node_group: {name: pool, min_size: 1, max_size: 2, cpu: 64}",
        f"apply: {json.dumps(make.deployment('large', 2, cpu=60))}",
        "advance: 30s",
        "replace_nodes: pool-0",
    )
    assert names(cluster, labels="kube-harness.io/node-group") == ["pool-2"]


NEGATIVE = "patch: {kind: Deployment, name: web, patch: {spec: {replicas: -1}}}"


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("refused: {drain: w-0}", "expected drain to be refused, but it was done"),
        (f"refused: {{{NEGATIVE}, code: 403}}", "refused with 403, found 422"),
        (f"refused: {{{NEGATIVE}, message: quota}}", 'refused for "quota", found 422'),
    ],
)
def test_a_step_that_is_not_refused_as_expected_fails(run, step, message):
    with pytest.raises(AssertionError, match=f":10: .*{message}"):
        run(WEB, step)


def test_a_refusal_by_admission_is_expected_by_code_and_message(run):
    namespace = {"name": "safe", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    pod = json.dumps(make.pod("a", namespace="safe"))
    cluster = run(
        f"apply: {json.dumps({'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': namespace})}",
        f"refused: {{apply: {pod}, code: 403, message: violates PodSecurity*runAsNonRoot}}",
    )
    assert cluster.list("Pod") == []
