import pytest

from harness import ApiError, NotFound, make
from harness.placement_policy import PlacementPolicyManager, by_weight
from tests.placement_policy.helpers import (
    POLICY_NAME,
    PREFERENCE,
    WEB,
    events,
    layout,
    other,
    pods,
    policy,
    settled,
    wanted,
)

DEFINITION = "placementpolicies.placement-policy.scheduling.x-k8s.io"
LAX_DEFINITION = f"""
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {DEFINITION}, creationTimestamp: null}}
spec:
  group: placement-policy.scheduling.x-k8s.io
  names: {{kind: PlacementPolicy, listKind: PlacementPolicyList, plural: placementpolicies, singular: placementpolicy}}
  scope: Namespaced
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {{status: {{}}}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {{type: object, x-kubernetes-preserve-unknown-fields: true}}
status: {{acceptedNames: {{kind: "", plural: ""}}, conditions: [], storedVersions: []}}
"""
INVALID = [
    (policy(mode="Force"), r'spec\.enforcementMode: Unsupported value: "Force"'),
    (policy(action="May"), r'spec\.policy\.action: Unsupported value: "May"'),
    (policy(podSelector=None), r"spec\.podSelector: Required value"),
    (policy(nodeSelector=None), r"spec\.nodeSelector: Required value"),
    (policy(policy=None), r"spec\.policy: Required value"),
    (policy(None), r"spec\.policy\.targetSize: Required value"),
    *((policy(size), r"spec\.policy\.targetSize: Invalid value") for size in ("3", "150%", -1, "4.5%", 0.4, True)),
    (policy(weight="high"), r"spec\.weight: Invalid value"),
    (policy(podSelector={"matchLabels": {"app": 1}}), r"spec\.podSelector\.matchLabels\.app: Invalid value"),
    (policy(nodeSelector={"matchExpressions": [{"key": "a", "operator": "In"}]}), r"\[0\]\.values: Required value"),
    ({key: value for key, value in policy().items() if key != "spec"}, "spec: Required value"),
]


def test_the_highest_weight_sorts_first_then_strict_then_the_name():
    policies = [policy(name="low", weight=100), policy(name="none"), policy(name="c", weight=300)]
    policies += [policy(name="a", mode=None, weight=300), policy(name="b", weight=300)]
    assert [each["metadata"]["name"] for each in sorted(policies, key=by_weight)] == ["b", "c", "a", "low", "none"]


def test_only_the_heaviest_policy_applies(cluster):
    policies = [policy(size, name=f"w{weight}", weight=weight) for weight, size in ((100, 0), (300, "100%"), (200, 0))]
    settled(cluster, wanted(), other(), policies, pods(2))
    assert (layout(cluster), events(cluster, "PlacementPolicyConflict")) == ("ww", [])


def test_a_tie_is_reported_on_the_pod(cluster):
    settled(cluster, wanted(), other(), policy(0, mode="BestEffort", name="a"), policy("100%", name="b"), pods(1))
    [event] = events(cluster, "PlacementPolicyConflict")
    assert (layout(cluster), event["type"], event["involvedObject"]["name"]) == ("w", "Warning", "web-00")
    assert event["message"] == 'the policies "b" and "a" both have the weight 0; "b" applies'


@pytest.mark.parametrize("definitions", [[], [LAX_DEFINITION]], ids=["own definition", "lax definition"])
def test_a_policy_is_defaulted_and_an_invalid_one_is_refused_naming_the_field(cluster, definitions):
    [*_, stored] = cluster.apply(*definitions, policy(action=None, mode=None))
    spec = stored["spec"]
    assert (spec["weight"], spec["enforcementMode"], spec["policy"]["action"]) == (0, "BestEffort", "Must")
    for manifest, message in INVALID:
        with pytest.raises(ApiError, match=f"422 .*{message}"):
            cluster.apply({**manifest, "metadata": {"name": "new"}})
    with pytest.raises(ApiError, match=r"spec\.policy\.targetSize"):
        cluster.patch("PlacementPolicy", "p", {"spec": {"policy": {"targetSize": "101%"}}})


def test_a_refused_policy_leaves_no_definition_behind(cluster):
    with pytest.raises(ApiError):
        cluster.apply(policy("150%"))
    assert cluster.list("crd") == []


def test_another_definition_may_replace_ours(cluster):
    cluster.apply(wanted(), other(), policy())
    settled(cluster, LAX_DEFINITION, pods(5))
    assert layout(cluster) == "wwooo"


def test_loaded_invalid_policies_are_skipped_with_a_warning_and_block_no_pod(cluster):
    cluster.load([{**manifest, "metadata": {"name": f"bad-{index}"}} for index, (manifest, _) in enumerate(INVALID)])
    settled(cluster, wanted(), other(), policy(name="valid", weight=-1), pods(5))
    warnings = events(cluster, "InvalidPlacementPolicy")
    assert (layout(cluster), len(warnings)) == ("wwooo", len(INVALID))
    assert warnings[0]["message"].startswith('the policy is skipped: spec.enforcementMode: Unsupported value: "Force"')
    assert PlacementPolicyManager(cluster).get_placement_policy_for_pod(pods(1)[0]).name == "valid"


def test_a_loaded_policy_without_a_mode_is_best_effort(cluster):
    cluster.load(LAX_DEFINITION, policy("100%", mode=None))
    settled(cluster, other(), pods(1))
    assert layout(cluster) == "o"


def test_the_manager_finds_policies(cluster):
    manager = PlacementPolicyManager(cluster)
    assert manager.get_placement_policy_for_pod(pods(1)[0]) is None
    with pytest.raises(NotFound):
        manager.get_placement_policy("default", "p")

    cluster.apply(policy(), policy(name="all", podSelector={}, weight=-1), policy(namespace="kube-system", weight=9))
    assert manager.get_placement_policy_for_pod(pods(1)[0]) == manager.get_placement_policy("default", "p")
    assert manager.get_placement_policy_for_pod(make.pod("db")).name == "all"
    assert manager.get_placement_policy_for_pod(make.pod("db", namespace="kube-public")) is None


def test_the_manager_lists_and_annotates_pods(cluster):
    manager = PlacementPolicyManager(cluster)
    [web, _, _] = cluster.apply(pods(1), pods(1, namespace="kube-system"), make.pod("db"))
    assert [len(manager.get_pods_with_labels(*query)) for query in ([WEB], [WEB, "default"], [{}])] == [2, 1, 3]

    annotated = manager.annotate_pod(web, policy(), True)
    assert annotated.annotations == {POLICY_NAME: "p", PREFERENCE: "true"}
    assert manager.annotate_pod(web, policy(), True) is annotated
    cluster.actions.where("api.patch").assert_once()
