import copy

import pytest

from harness import PluginError, make
from harness.virtual_nodes import (
    ALIYUN,
    CDS,
    ExecutorName,
    FairExecutor,
    Manager,
    NormalNodeOnlyExecutor,
    NormalNodePreferExecutor,
    PatchInfo,
    PatchOption,
    Selector,
    VirtualNodeOnlyExecutor,
    VKTaint,
)

V = {"key": "k8s.aliyun.com/vnode", "operator": "Equal", "value": "true", "effect": "NoSchedule"}
V_CDS = {"key": "virtual-kubelet.io/provider", "operator": "Equal", "value": "cds-provider", "effect": "NoSchedule"}
X = {"key": "x", "operator": "Exists"}
EXTRA = {"key": "t", "operator": "Equal", "value": "v", "effect": "NoExecute"}
EFFECT = {"annotations": {"a": "1"}, "labels": {"l": "2"}}
S = Selector("s", **EFFECT)
VNODE = {"k8s.aliyun.com/vnode": "true"}


def pod(**options):
    return make.pod("p", **options)


def values(patches):
    return [patch.value for patch in patches]


def test_virtual_node_only_tolerates_selects_annotates_and_labels_in_that_order():
    assert [patch.to_dict() for patch in VirtualNodeOnlyExecutor(ALIYUN).on_pod_creating(S, pod())] == [
        {"op": "add", "path": "/spec/tolerations", "value": [V]},
        {"op": "replace", "path": "/spec/nodeSelector", "value": VNODE},
        {"op": "add", "path": "/metadata/annotations", "value": {"a": "1"}},
        {"op": "add", "path": "/metadata/labels", "value": {"l": "2"}},
    ]


def test_the_pod_keeps_all_but_its_node_selector_and_is_not_changed():
    own = pod(annotations={"k": "v", "a": "0"}, labels={"app": "web"}, node_selector={"disk": "ssd"}, tolerations=[X])
    before = copy.deepcopy(own)
    patches = VirtualNodeOnlyExecutor(ALIYUN).on_pod_creating(S, own)
    assert values(patches) == [[X, V], VNODE, {"a": "1", "k": "v"}, {"app": "web", "l": "2"}]
    assert own == before


def test_only_the_very_toleration_counts_as_present():
    executor, wildcard = VirtualNodeOnlyExecutor(ALIYUN), {"operator": "Exists"}
    assert values(executor.on_pod_creating(S, pod(tolerations=[V]))) == [VNODE, {"a": "1"}, {"l": "2"}]
    assert executor.on_pod_creating(S, pod(tolerations=[wildcard]))[0].value == [wildcard, V]


def test_a_selector_without_an_effect_adds_no_metadata():
    assert values(Manager(CDS).on_pod_creating(Selector("s"), pod())) == [[V_CDS], {"type": "virtual-kubelet"}]


@pytest.mark.parametrize("own", [{}, {"k": "v"}])
def test_cds_names_the_selector_whether_or_not_the_pod_had_annotations(own):
    assert values(Manager(CDS).on_pod_creating(S, pod(annotations=own))) == [
        [V_CDS],
        {"type": "virtual-kubelet"},
        {**own, "a": "1", "effect-match-selector": "s"},
        {"l": "2"},
    ]


@pytest.mark.parametrize(("vendor", "toleration"), [(ALIYUN, V), (CDS, V_CDS)])
def test_an_unscheduled_virtual_only_pod_gets_the_effect_and_what_it_lacks(vendor, toleration):
    unscheduled = VirtualNodeOnlyExecutor(vendor).on_pod_unscheduled
    assert unscheduled(S, pod()).to_dict() == {"metadata": EFFECT, "spec": {"tolerations": [toleration]}}
    assert unscheduled(S, pod(tolerations=[toleration])).to_dict() == {"metadata": EFFECT, "spec": {}}


@pytest.mark.parametrize("executor", [FairExecutor(ALIYUN), NormalNodePreferExecutor(ALIYUN)])
def test_fair_and_prefer_only_tolerate_until_the_pod_is_bound(executor):
    assert executor.on_pod_unscheduled(S, pod()).to_dict() == {"metadata": {}, "spec": {"tolerations": [V]}}
    assert executor.on_pod_unscheduled(S, pod(tolerations=[V])) is None
    assert executor.on_pod_scheduled(S, pod(tolerations=[V])).to_dict() == {"metadata": EFFECT, "spec": {}}


def test_at_creation_fair_gives_its_effect_only_to_a_pinned_pod_and_prefer_does_nothing():
    assert FairExecutor(ALIYUN).on_pod_creating(S, pod()) == [PatchInfo("add", "/spec/tolerations", [V])]
    assert values(FairExecutor(ALIYUN).on_pod_creating(S, pod(node="vk"))) == [[V], {"a": "1"}, {"l": "2"}]
    assert NormalNodePreferExecutor(ALIYUN).on_pod_creating(S, pod()) == []


def test_normal_node_only_changes_nothing():
    executor = NormalNodeOnlyExecutor(ALIYUN)
    assert executor.on_pod_creating(S, pod()) == []
    assert executor.on_pod_unscheduled(S, pod()) is executor.on_pod_scheduled(S, pod()) is None


@pytest.mark.parametrize(
    ("name", "count"), [("Fair", 1), ("NormalNodeOnly", 0), ("NormalNodePrefer", 0), ("VirtualNodeOnly", 2)]
)
def test_the_manager_follows_the_policy_for_aliyun_but_not_for_cds(name, count):
    selector = Selector("s", ExecutorName(name))
    assert len(Manager(ALIYUN).on_pod_creating(selector, pod())) == count
    assert len(Manager("cds").on_pod_creating(selector, pod())) == 2


@pytest.mark.parametrize(
    "taints", ['[{"key": "t", "value": "v", "effect": "NoExecute"}]', [VKTaint("t", "v", "NoExecute")]]
)
@pytest.mark.parametrize("own", [[], [V_CDS]])
def test_each_missing_extra_taint_is_tolerated(taints, own):
    option = Manager(CDS.with_extra_taints(taints)).on_pod_unscheduled(S, pod(tolerations=own))
    assert option.tolerations == [V_CDS, EXTRA]


@pytest.mark.parametrize(
    ("taints", "message"),
    [
        ('[{"key": "t", "effect": "Never"}]', "the taint t: the effect is one of .*, got 'Never'"),
        ("[{", "not JSON"),
        ('{"key": "t"}', "must be a list"),
        ("[1]", 'has a "key"'),
        ('[{"effect": "NoExecute"}]', "not a valid key"),
    ],
)
def test_a_bad_extra_taint_is_refused(taints, message):
    with pytest.raises(ValueError, match=message):
        CDS.with_extra_taints(taints)


def test_only_cds_limits_containers():
    def crowded(count):
        return pod(spec={"containers": [{"name": f"c{index}", "image": "app"} for index in range(count)]})

    assert Manager(ALIYUN).on_pod_creating(S, crowded(21))
    assert Manager(CDS).on_pod_creating(S, crowded(20))
    with pytest.raises(PluginError, match=r"^virtual nodes allow at most 20 containers$"):
        Manager(CDS).on_pod_creating(S, crowded(21))


def test_an_unknown_vendor_gets_a_suggestion():
    with pytest.raises(ValueError, match='no vendor "aliyum"; did you mean "aliyun"'):
        make.virtual_node("vk", vendor="aliyum")


def test_none_is_an_empty_part_of_a_patch_option():
    assert PatchOption(None, None, None).to_dict() == {"metadata": {}, "spec": {}}
