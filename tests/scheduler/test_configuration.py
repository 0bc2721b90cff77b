"""KubeSchedulerConfiguration: what it changes, and what is refused."""

import pytest

from harness import Cluster, ConfigError, NotSimulatedWarning, Unsupported, make
from tests.scheduler.helpers import REQUIRED, ZONE, disabled, enabled, profile, with_args

TWO_PROFILES = """
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
profiles:
  - schedulerName: default-scheduler
  - schedulerName: packer
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy: {type: MostAllocated}
"""
HARD = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}


def explain(config, pod=None, nodes=None):
    cluster = Cluster(scheduler_config=config, controllers=False, agents=False)
    cluster.apply(nodes or make.nodes(2))
    return cluster.explain(pod or make.pod("p", cpu=1))


def config_map(text):
    return make.config_map("scheduler", {"config.yaml": text})


@pytest.mark.parametrize("config", [TWO_PROFILES, config_map(TWO_PROFILES)])
def test_the_pods_scheduler_name_picks_the_profile(config):
    nodes = [make.node("busy"), make.node("idle"), make.pod("old", cpu=16, memory="64Gi", node="busy")]
    assert explain(config, nodes=nodes).best == ["idle"]
    assert explain(config, make.pod("p", spec={"schedulerName": "packer"}), nodes).best == ["busy"]


@pytest.mark.parametrize(
    ("plugins", "score"),
    [
        ({}, 300),
        ({"multiPoint": enabled("TaintToleration")}, 100),
        ({"multiPoint": enabled(TaintToleration=5), "score": enabled(TaintToleration=7)}, 700),
        ({"score": disabled("*")}, None),
        ({"multiPoint": disabled("*") | enabled("PrioritySort", "DefaultBinder", TaintToleration=2)}, 200),
    ],
)
def test_a_single_point_overrides_multi_point(plugins, score):
    assert explain(profile(plugins=plugins)).scores["node-0"].get("TaintToleration") == score


def test_a_filter_that_is_named_again_runs_first():
    node = [make.node("n", cpu="500m", taints="spot")]
    assert explain(None, nodes=node).rejected["n"].plugin == "TaintToleration"
    reordered = profile(plugins={"filter": enabled("NodeResourcesFit")})
    assert explain(reordered, nodes=node).rejected["n"].plugin == "NodeResourcesFit"


@pytest.mark.parametrize(
    ("plugin", "tail"),
    [
        ("DefaultPreemption", "no new claims to deallocate"),
        ("DynamicResources", "preemption: 0/2 nodes are available: 2 Preemption is not helpful for scheduling."),
    ],
)
def test_the_messages_tail_comes_from_the_post_filters(plugin, tail):
    decision = explain(profile(plugins={"multiPoint": disabled(plugin)}), make.pod("p", cpu=100))
    assert decision.message == f"0/2 nodes are available: 2 Insufficient cpu. {tail}"


@pytest.mark.parametrize(
    ("percentage", "count", "scored"), [(None, 120, 120), (0, 120, 100), (0, 500, 230), (90, 120, 108), (1, 99, 99)]
)
def test_percentage_of_nodes_to_score_ends_the_search_early(percentage, count, scored):
    assert len(explain({"percentageOfNodesToScore": percentage}, nodes=make.nodes(count)).scores) == scored


@pytest.mark.cluster(scheduler_config=profile(percentageOfNodesToScore=50), agents=False)
def test_the_next_search_starts_where_the_last_one_stopped(cluster):
    cluster.apply(make.nodes(200), make.pod("a"), make.pod("b"))
    cluster.settle()
    first, second = ({node.name for node in action.nodes} for action in cluster.actions.where("scheduler.score"))
    assert len(first) == len(second) == 100
    assert first.isdisjoint(second)


def fit(**strategy):
    return with_args("NodeResourcesFit", scoringStrategy=strategy)


def shape(*points):
    points = [{"utilization": utilization, "score": score} for utilization, score in points]
    return fit(type="RequestedToCapacityRatio", requestedToCapacityRatio={"shape": points})


def added(**expression):
    return with_args(
        "NodeAffinity", addedAffinity={REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}}
    )


def defaults(*constraints):
    return with_args("PodTopologySpread", defaultingType="List", defaultConstraints=list(constraints))


ARGS = "profiles[0].pluginConfig[0].args"
BAD = [
    ({"profile": []}, 'profile: unknown field; did you mean "profiles"?'),
    ({"apiVersion": "kubescheduler.config.k8s.io/v1beta3"}, "apiVersion: must be one of"),
    ({"kind": "DeschedulerPolicy"}, "kind: must be one of"),
    ({"parallelism": 0}, "parallelism: must be at least 1"),
    ({"percentageOfNodesToScore": 101}, "percentageOfNodesToScore: must be from 0 to 100"),
    ({"percentageOfNodesToScore": "5"}, "percentageOfNodesToScore: must be a whole number"),
    ({"podInitialBackoffSeconds": 11}, "podMaxBackoffSeconds: must be at least 11"),
    ({"profiles": {"schedulerName": "a"}}, "profiles: must be a list"),
    ({"profiles": [{"schedulerName": "a"}, {}]}, "profiles[1].schedulerName: is required"),
    ({"profiles": [{"schedulerName": "a"}] * 2}, "profiles[1].schedulerName"),
    (profile(plugins={"prefilter": {}}), 'profiles[0].plugins.prefilter: unknown field; did you mean "preFilter"?'),
    (profile(plugins={"score": enabled("NodePorts")}), "profiles[0].plugins.score.enabled[0].name: the plugin"),
    (profile(plugins={"filter": enabled("NodePorts", "NodePorts")}), "profiles[0].plugins.filter.enabled[1].name"),
    (profile(plugins={"bind": disabled("*")}), "profiles[0].plugins.bind: at least one"),
    (profile(plugins={"multiPoint": disabled("PrioritySort")}), "profiles[0].plugins.queueSort: exactly one"),
    (profile(pluginConfig=[{"name": "NodeAffinity"}] * 2), "profiles[0].pluginConfig[1].name"),
    (with_args("NodeAffinity", kind="NodeResourcesFitArgs"), f"{ARGS}.kind"),
    (with_args("InterPodAffinity", hardPodAffinityWeight=101), f"{ARGS}.hardPodAffinityWeight"),
    (with_args("DefaultPreemption", minCandidateNodesPercentage=0, minCandidateNodesAbsolute=0), f"{ARGS}.minCand"),
    (with_args("VolumeBinding", bindTimeoutSeconds=-1), f"{ARGS}.bindTimeoutSeconds"),
    (with_args("NodeResourcesFit", ignoredResourceGroups=["a/b"]), f"{ARGS}.ignoredResourceGroups[0]"),
    (with_args("NodeResourcesBalancedAllocation", resources=[{"name": "cpu", "weight": 2}]), f"{ARGS}.resources[0]"),
    (with_args("PodTopologySpread", defaultConstraints=[HARD]), f"{ARGS}.defaultingType: must be List"),
    (fit(type="MostAlocated"), f"{ARGS}.scoringStrategy.type: must be one of"),
    (fit(type="MostAllocated", resources=[{"name": "cpu", "weight": 101}]), f"{ARGS}.scoringStrategy.resources[0]"),
    (shape(), f"{ARGS}.scoringStrategy.requestedToCapacityRatio.shape: needs"),
    (shape((50, 1), (50, 2)), f"{ARGS}.scoringStrategy.requestedToCapacityRatio.shape[1].utilization"),
    (shape((0, 11)), f"{ARGS}.scoringStrategy.requestedToCapacityRatio.shape[0].score"),
    (added(key="a", operator="In"), f"{ARGS}.addedAffinity.{REQUIRED}.nodeSelectorTerms[0].matchExpressions[0].values"),
    (added(key="a", operator="Gt", values=["x"]), f"{ARGS}.addedAffinity"),
    (defaults(HARD, HARD), f"{ARGS}.defaultConstraints[1].topologyKey"),
    (defaults(HARD | {"maxSkew": 0}), f"{ARGS}.defaultConstraints[0].maxSkew"),
    (defaults(HARD | {"labelSelector": {}}), f"{ARGS}.defaultConstraints[0].labelSelector"),
]


@pytest.mark.parametrize(("config", "complaint"), BAD, ids=[complaint[-50:] for _, complaint in BAD])
def test_a_bad_configuration_is_refused_at_once_with_the_fields_path(config, complaint):
    with pytest.raises(ConfigError) as raised:
        Cluster(scheduler_config=config)
    assert str(raised.value).startswith(complaint)


def test_an_error_in_a_file_names_its_line(tmp_path):
    (path := tmp_path / "scheduler.yaml").write_text(TWO_PROFILES.replace("MostAllocated", "Most"))
    with pytest.raises(ConfigError, match=r"scheduler.yaml:11: profiles\[1\].pluginConfig"):
        Cluster(scheduler_config=path)


def test_a_plugin_that_nobody_installed_is_an_error_on_first_use():
    with pytest.raises(
        ConfigError, match=r'enabled\[0\].name: there is no plugin "NodePort"; did you mean "NodePorts"'
    ):
        explain(profile(plugins={"filter": enabled("NodePort")}))


def test_extenders_are_unsupported():
    with pytest.raises(Unsupported, match="extenders"):
        Cluster(scheduler_config={"extenders": [{"urlPrefix": "http://localhost"}]})


@pytest.mark.parametrize(
    ("config", "warning"),
    [
        (profile(plugins={"preFilter": disabled("*")}), "NodeResourcesFit.* without its preFilter"),
        (profile(plugins={"score": disabled("ImageLocalty")}), 'did you mean "ImageLocality"'),
        (with_args("NodeResourceFit", ignoredResources=[]), 'did you mean "NodeResourcesFit"'),
    ],
)
def test_what_upstream_accepts_but_can_hardly_be_meant_warns(config, warning):
    with pytest.warns(NotSimulatedWarning, match=warning):
        explain(config)


def test_a_configuration_given_as_the_switch_is_refused_and_not_ignored():
    with pytest.raises(TypeError, match="give a configuration as scheduler_config="):
        Cluster(scheduler="scheduler.yaml")
