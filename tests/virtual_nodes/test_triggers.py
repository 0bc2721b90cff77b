import json

import pytest
from kubernetes import client

from harness import ApiError, PluginError, make
from harness.api import ApiWarning
from harness.virtual_nodes import ALIYUN, CDS, Manager, PatchInfo, PatchOption

EFFECT = {"annotations": {"a": "1"}, "labels": {"l": "2"}}
VNODE = "k8s.aliyun.com/vnode"


def selector(name="s", policy=None, namespace="default", **spec):
    spec = {"effect": EFFECT, "policy": {policy: {}} if isinstance(policy, str) else policy, **spec}
    metadata = {"name": name, "namespace": namespace}
    spec = {key: value for key, value in spec.items() if value is not None}
    return {"apiVersion": "eci.aliyun.com/v1", "kind": "Selector", "metadata": metadata, "spec": spec}


def profile(*entries, **data):
    return make.config_map("eci-profile", {"selectors": json.dumps(entries), **data}, namespace="kube-system")


def nodes(vendor="aliyun"):
    return [make.node("real", cpu=1), make.virtual_node("vk", vendor=vendor)]


def settled(cluster, *sources):
    cluster.apply(*sources)
    cluster.settle()


def where(cluster):
    return {pod.name: pod["spec"].get("nodeName") for pod in cluster.list("Pod")}


def tolerated(pod):
    return [toleration["key"] for toleration in pod["spec"]["tolerations"]]


def warnings_of(cluster):
    return [event["message"] for event in cluster.list("Event") if event["reason"] == "InvalidSelector"]


def test_without_selectors_nothing_happens_and_nothing_is_installed(cluster):
    settled(cluster, nodes(), make.pod("big", cpu=2))
    assert (where(cluster), cluster.list("CustomResourceDefinition")) == ({"big": None}, [])
    cluster.actions.where("policy.*").assert_none()


def test_a_virtual_only_pod_runs_on_the_virtual_node_though_a_real_one_has_room(cluster):
    settled(cluster, nodes(), selector(), make.pod("p"))
    pod = cluster.get("Pod", "p")
    assert (pod["spec"]["nodeName"], pod["status"]["phase"]) == ("vk", "Running")
    assert (pod.annotations, pod.labels) == ({"a": "1"}, {"l": "2"})
    assert tolerated(pod) == ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable", VNODE]
    cluster.actions.assert_order("policy.on_pod_creating", "policy.on_pod_scheduled")
    cluster.actions.where("api.patch", actor="virtual-nodes").assert_none()


def test_an_empty_spec_means_virtual_only_for_every_pod_with_no_effect(cluster):
    settled(cluster, nodes(), selector(effect=None), make.pod("p"))
    assert (where(cluster), cluster.get("Pod", "p").annotations) == ({"p": "vk"}, {})


def test_a_preferring_pod_bursts_only_after_the_real_node_is_full(cluster):
    settled(cluster, nodes(), selector(policy="normalNodePrefer"), make.pod("first", cpu=1))
    settled(cluster, make.pod("second", cpu=1))
    first, second = cluster.list("Pod")
    assert where(cluster) == {"first": "real", "second": "vk"}
    assert (VNODE in tolerated(first), first.annotations) == (False, {})
    assert (VNODE in tolerated(second), second.annotations) == (True, {"a": "1"})
    cluster.actions.where(name="second").assert_order("policy.on_pod_unscheduled", "policy.on_pod_scheduled")


def test_fair_pods_may_go_anywhere_and_get_the_effect_only_on_a_virtual_node(cluster):
    on_real = make.pod("on-real", node_selector={"kubernetes.io/hostname": "real"})
    settled(cluster, nodes(), selector(policy="fair"), on_real, make.pod("free", cpu=1))
    assert where(cluster) == {"free": "vk", "on-real": "real"}
    assert [(VNODE in tolerated(pod), pod.labels) for pod in cluster.list("Pod")] == [(True, {"l": "2"}), (True, {})]
    cluster.actions.where("policy.on_pod_unscheduled").assert_none()


def test_a_new_selector_reaches_a_pod_that_is_stuck_but_not_one_that_is_gated(cluster):
    gated = make.pod("gated", spec={"schedulingGates": [{"name": "example.com/wait"}]})
    settled(cluster, nodes(), make.pod("stuck", cpu=2), gated)
    settled(cluster, selector())
    assert where(cluster) == {"gated": None, "stuck": "vk"}
    assert "nodeSelector" not in cluster.get("Pod", "stuck")["spec"]
    cluster.actions.where("policy.*", name="gated").assert_none()


def test_a_patch_that_would_change_nothing_is_not_sent(cluster):
    settled(cluster, make.node("real", cpu=1), make.pod("p", cpu=2), selector())
    cluster.patch("Pod", "p", {"metadata": {"labels": {"touched": "yes"}}})
    cluster.settle()
    cluster.actions.where("api.patch", actor="virtual-nodes").assert_once()


@pytest.mark.parametrize(
    ("vendor", "source"), [("aliyun", selector()), ("cds", profile({"name": "s", "effect": EFFECT}))]
)
def test_a_pinned_pod_is_patched_only_if_its_node_is_virtual(cluster, vendor, source):
    settled(cluster, nodes(vendor), source, make.pod("a", node="real"), make.pod("b", node="vk"))
    assert [(pod.labels, pod["status"]["phase"]) for pod in cluster.list("Pod")] == [
        ({}, "Running"),
        ({"l": "2"}, "Running"),
    ]


def test_a_high_normal_node_only_exempts_pods_from_a_broad_selector(cluster):
    exempt = selector("z", "normalNodeOnly", priority=1, objectLabels={"matchLabels": {"app": "db"}})
    settled(cluster, nodes(), selector("a"), exempt, make.pod("db", labels={"app": "db"}), make.pod("web"))
    assert where(cluster) == {"db": "real", "web": "vk"}


def test_equal_priorities_win_by_name_and_then_namespace_in_every_namespace(cluster):
    places = [("b", "default"), ("a", "kube-system"), ("a", "kube-public")]
    selectors = [
        selector(name, namespace=space, effect={"labels": {"by": f"{name}.{space}"}}) for name, space in places
    ]
    cluster.apply(selectors, make.pod("p"))
    assert cluster.get("Pod", "p").labels == {"by": "a.kube-public"}


def test_both_the_namespace_and_the_pod_must_match(cluster):
    burst = {"matchLabels": {"burst": "yes"}}
    cluster.apply(
        nodes(), make.namespace("batch", {"burst": "yes"}), selector(namespaceLabels=burst, objectLabels=burst)
    )
    pods = make.pod("both", namespace="batch", labels={"burst": "yes"}), make.pod("ns", namespace="batch")
    settled(cluster, pods, make.pod("pod", labels={"burst": "yes"}))
    assert where(cluster) == {"both": "vk", "ns": "real", "pod": "real"}


def test_a_discarded_node_selector_is_warned_of(cluster):
    cluster.apply(selector())
    with pytest.warns(ApiWarning, match='"s" discards these keys of spec.nodeSelector: disk, zone'):
        cluster.apply(make.pod("p", node_selector={"zone": "a", "disk": "ssd", VNODE: "true"}))
    assert cluster.get("Pod", "p")["spec"]["nodeSelector"] == {VNODE: "true"}


def test_cds_takes_the_first_match_with_full_label_selectors_and_scalars_as_text(cluster):
    jobs = {"matchExpressions": [{"key": "job", "operator": "Exists"}]}
    first = {"name": "z", "objectSelector": jobs, "effect": {"annotations": {"cost": -1000, "spot": True, "cpu": 0.50}}}
    second = {"name": "a", "objectSelector": jobs, "effect": EFFECT}
    settled(cluster, nodes("cds"), profile(first, second), make.pod("job", labels={"job": "1"}), make.pod("web"))
    assert where(cluster) == {"job": "vk", "web": "real"}
    expected = {"cost": "-1000", "spot": "true", "cpu": "0.5", "effect-match-selector": "z"}
    assert cluster.get("Pod", "job").annotations == expected


def test_cds_without_its_config_map_has_no_selectors(cluster):
    cluster.apply(nodes("cds"), profile({"name": "s"}))
    cluster.delete("ConfigMap", "eci-profile", "kube-system")
    settled(cluster, make.pod("p"))
    assert where(cluster) == {"p": "real"}


def test_cds_tolerates_the_extra_taints_of_its_config_map(cluster):
    taints = '[{"key": "t", "value": "v", "effect": "NoExecute"}]'
    settled(cluster, nodes(CDS.with_extra_taints(taints)), profile({"name": "s"}, taints=taints), make.pod("p"))
    assert (where(cluster), len(cluster.get("Node", "vk")["spec"]["taints"])) == ({"p": "vk"}, 2)


def test_cds_says_why_it_denies_a_crowded_pod(cluster):
    cluster.apply(profile({"name": "s"}))
    with pytest.raises(ApiError) as denial:
        cluster.apply(make.pod("p", spec={"containers": [{"name": f"c{n}", "image": "app"} for n in range(21)]}))
    expected = 'admission webhook "eci-profile.cds.com" denied the request: virtual nodes allow at most 20 containers'
    assert (denial.value.code, denial.value.message) == (400, f'Pod "p": {expected}')


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"effect": {"annotations": {"a": 1}}}, r"spec\.effect\.annotations\.a: Invalid value"),
        ({"effect": {"labels": {"a": "not a label"}}}, r"spec\.effect\.labels: Invalid value"),
        ({"policy": {"fair": {}, "virtualNodeOnly": {}}}, "spec.policy: Forbidden: .* fair and virtualNodeOnly"),
        ({"policy": {"normalNodePrefer": {"cpuRatio": 1}}}, r"spec\.policy\.normalNodePrefer\.cpuRatio: Forbidden"),
        ({"policy": {"normalNodePrefer": {"memoryRatio": 1}}}, r"normalNodePrefer\.memoryRatio: Forbidden"),
        ({"policy": {"namespaceResourceLimit": {"namespace": "a", "limits": {}}}}, "namespaceResourceLimit: Forbidden"),
        ({"objectLabels": {"matchExpressions": [{"key": "a", "operator": "Has"}]}}, r"matchExpressions\[0\]\.operator"),
        ({"objectLabels": {"matchExpressions": [{"key": "a", "operator": "In", "values": []}]}}, r"\[0\]\.values"),
        ({"namespaceLabels": "app=web"}, r"spec\.namespaceLabels: Invalid value"),
        ({"priority": 2**31}, r"spec\.priority: Invalid value"),
    ],
)
def test_an_invalid_selector_is_refused_on_apply_and_skipped_on_load(cluster, spec, message):
    with pytest.raises(ApiError, match=message) as refusal:
        cluster.apply(selector(**spec))
    assert refusal.value.code == 422

    cluster.load(selector("broken", **spec))
    settled(cluster, nodes(), selector("good", effect={"labels": {"by": "good"}}), make.pod("p"))
    assert (cluster.get("Pod", "p").labels, len(warnings_of(cluster))) == ({"by": "good"}, 1)


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        (
            {"objectSelector": {"matchExpressions": [{"key": "a", "operator": "Has"}]}},
            "objectSelector.matchExpressions[0]",
        ),
        ({"objectSelecter": {}}, 'unknown field "objectSelecter"; did you mean "objectSelector"?'),
        ({"objectSelector": {"app": "web"}}, 'unknown field "objectSelector.app"'),
        ("web", "must be an object"),
    ],
)
def test_an_invalid_cds_entry_is_skipped_with_a_warning(cluster, entry, problem):
    settled(cluster, profile(entry, {"name": "good", "effect": EFFECT}), make.pod("p"))
    assert cluster.get("Pod", "p").annotations["effect-match-selector"] == "good"
    [warning] = warnings_of(cluster)
    assert warning.startswith(f"data.selectors[0] is skipped: {problem}")


def test_invalid_json_is_warned_of_and_blocks_no_pod(cluster):
    settled(cluster, nodes("cds"), profile(selectors="[{", taints="[1]"), make.pod("p"))
    assert where(cluster) == {"p": "real"}
    assert sorted(warning.partition(":")[0] for warning in warnings_of(cluster)) == [
        "data.selectors is skipped",
        "data.taints is skipped",
    ]


@pytest.mark.parametrize("selector_first", [True, False])
def test_a_laxer_definition_applies_cleanly_and_the_rules_still_hold(cluster, selector_first):
    schema = {
        "type": "object",
        "properties": {"spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
    }
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": "Selector", "listKind": "SelectorList", "plural": "selectors", "singular": "selector"}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "selectors.eci.aliyun.com"},
        "spec": {"group": "eci.aliyun.com", "names": names, "scope": "Namespaced", "versions": [version]},
    }
    for source in (selector(), definition) if selector_first else (definition, selector()):
        cluster.apply(source)
    settled(cluster, nodes(), make.pod("p"))
    assert where(cluster) == {"p": "vk"}
    with pytest.raises(ApiError, match=r"spec\.priority"):
        cluster.apply(selector("other", priority="high"))


def test_a_dry_run_writes_and_records_nothing(cluster):
    cluster.apply(nodes(), selector(policy="fair"), make.pod("p", spec={"schedulerName": "manual"}))
    before, core = cluster.get("Pod", "p"), client.CoreV1Api(cluster.client())
    binding = {"metadata": {"name": "p"}, "target": {"kind": "Node", "name": "vk"}}
    core.create_namespaced_pod_binding("p", "default", binding, dry_run="All", _preload_content=False)
    tried = core.create_namespaced_pod("default", make.pod("q"), dry_run="All")
    assert tried.spec.tolerations[-1].key == VNODE
    assert cluster.list("Pod") == [before]
    cluster.actions.where("policy.*").assert_once()

    core.create_namespaced_pod_binding("p", "default", binding, _preload_content=False)
    assert cluster.get("Pod", "p").labels == {"l": "2"}


def test_a_failed_executor_denies_the_pod_and_its_controller_tries_again(cluster):
    cluster.react("policy.on_pod_creating", times=2, raises=PluginError("no quota"))
    cluster.apply(nodes(), selector())
    with pytest.raises(ApiError, match=r'"eci-profile\.eci\.aliyun\.com" denied the request: no quota'):
        cluster.apply(make.pod("p"))
    cluster.apply(make.deployment("web"))
    cluster.advance(5)
    assert list(where(cluster).values()) == ["vk"]


@pytest.mark.parametrize("point", ["policy.on_pod_unscheduled", "policy.on_pod_scheduled", "api.patch"])
def test_a_failure_after_creation_is_retried(cluster, point):
    cluster.react(point, actor="virtual-nodes", times=2, returns=False)
    cluster.apply(nodes(), selector(policy="normalNodePrefer"), make.pod("p", cpu=2))
    cluster.advance(30)
    assert (where(cluster), cluster.get("Pod", "p").labels) == ({"p": "vk"}, {"l": "2"})


def test_a_reactor_may_stand_in_for_the_executor(cluster):
    patches = [
        PatchInfo("add", "/metadata/labels", {"by": "reactor"}),
        {"op": "add", "path": "/spec/hostname", "value": "h"},
    ]
    cluster.react("policy.on_pod_creating", returns=patches)
    cluster.react("policy.on_pod_unscheduled", returns=PatchOption(annotations={"stuck": "yes"}))
    settled(cluster, nodes(), selector(), make.pod("p", cpu=2))
    pod = cluster.get("Pod", "p")
    assert (pod.labels, pod.annotations, pod["spec"]["hostname"]) == ({"by": "reactor"}, {"stuck": "yes"}, "h")


def test_a_stored_selector_and_a_client_model_can_be_given_to_the_manager(cluster):
    [pod, stored] = cluster.apply(make.pod("p"), selector(policy="fair"))
    assert Manager(ALIYUN).on_pod_scheduled(stored, pod.to_model()).to_dict()["metadata"] == EFFECT


def test_explain_sees_a_new_pod_as_it_would_be_admitted(cluster):
    cluster.apply(nodes(), selector())
    assert cluster.explain(make.pod("p")).feasible == ["vk"]
    cluster.actions.where("policy.*").assert_none()


def test_a_kind_named_selector_in_another_group_is_left_alone(cluster):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"kind": "Selector", "plural": "selectors"}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "selectors.example.com"},
        "spec": {"group": "example.com", "names": names, "scope": "Namespaced", "versions": [version]},
    }
    own = {"apiVersion": "example.com/v1", "kind": "Selector", "metadata": {"name": "own"}}
    settled(cluster, nodes(), definition, own, make.pod("p"))
    assert (where(cluster), len(cluster.list("crd")), len(cluster.list("Selector"))) == ({"p": "real"}, 1, 1)


def test_an_offers_pod_bursts_when_its_deadline_has_passed(cluster):
    cluster.apply(nodes(), selector(policy="normalNodePrefer"), make.pod("p", cpu=2, spec={"schedulerName": "offers"}))
    cluster.advance(501)
    assert (where(cluster), cluster.get("Pod", "p").labels) == ({"p": "vk"}, {"l": "2"})


def test_a_fork_follows_the_same_selectors(cluster):
    cluster.apply(nodes(), selector(policy="normalNodePrefer"))
    with cluster.fork() as fork:
        settled(fork, make.pod("p", cpu=2))
        assert where(fork) == {"p": "vk"}
