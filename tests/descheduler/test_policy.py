"""Reading a policy: where it may come from, what is refused, and what only gets a warning."""

import re

import pytest
import yaml

from harness import Cluster, ConfigError, PolicyWarning, Unsupported, make
from tests.descheduler.support import LOW, policy, policy_of, profile, running, sweep

pytestmark = pytest.mark.filterwarnings("error::harness.PolicyWarning")
ARGS = "profiles[1].pluginConfig[0].args"


@pytest.fixture
def cluster(cluster):
    cluster.load(make.nodes(2), running("web-1"))
    return cluster


def holder(text):
    return make.config_map("descheduler", {"policy.yaml": text, "README": "Ask the platform team."})


def test_a_policy_is_a_dict_text_a_file_or_a_config_map(cluster, tmp_path):
    text = yaml.safe_dump(sweep())
    (tmp_path / "policy.yaml").write_text(text)
    (tmp_path / "chart.yaml").write_text(yaml.safe_dump_all([make.deployment("descheduler"), holder(text)]))
    (stored,) = cluster.apply(holder(text))

    for source in (sweep(), text, tmp_path / "policy.yaml", holder(text), stored, str(tmp_path / "chart.yaml")):
        assert cluster.fork().deschedule(source).evicted == ["default/web-1"]


@pytest.mark.parametrize(
    ("plugins", "message"),
    [
        ({"PodLifeTim": {}}, 'pluginConfig[0].name: no plugin "PodLifeTim"; did you mean "PodLifeTime"?'),
        ({"PodLifeTime": {}}, f"{ARGS}.maxPodLifeTimeSeconds: is required, unless there are states,"),
        ({"PodLifeTime": {"maxPodLifeTimeSeconds": -1}}, "maxPodLifeTimeSeconds: must be at least 0, got -1"),
        ({"PodLifeTime": {"maxPodLifeTimeSeconds": True}}, "must be a whole number, got True"),
        ({"PodLifeTime": {"maxPodLifetimeSeconds": 1}}, 'unknown field; did you mean "maxPodLifeTimeSeconds"?'),
        ({"PodLifeTime": {"maxPodLifeTimeSeconds": 1, "states": ["Runing"]}}, f"{ARGS}.states[0]: must be one of"),
        ({"RemoveFailedPods": {"reasons": "Error"}}, f"{ARGS}.reasons: must be a list, got 'Error'"),
        ({"RemoveFailedPods": ["Error"]}, f"{ARGS}: must be a mapping"),
        ({"RemoveDuplicates": {"namespaces": {"include": ["a"], "exclude": ["b"]}}}, f"{ARGS}.namespaces: only one"),
        ({"RemoveFailedPods": {"labelSelector": {"matchLabels": {"a b": "c"}}}}, '"a b" is not a valid label key'),
        ({"LowNodeUtilization": LOW | {"thresholds": {"cpu": 60}}}, f"{ARGS}.thresholds.cpu: 60 is above its target"),
        ({"HighNodeUtilization": {"thresholds": {"cpu": "20%"}}}, f"{ARGS}.thresholds.cpu: must be a number"),
        ({"DefaultEvictor": {"minPodAge": "1d"}}, f"{ARGS}.minPodAge: must be a duration in units up to hours"),
        ({"DefaultEvictor": {"priorityThreshold": {"name": "gold"}}}, f"{ARGS}.priorityThreshold.name: there is no"),
    ],
)
def test_a_refused_policy_names_the_field_and_evicts_nothing(cluster, plugins, message):
    broken = policy_of(sweep()["profiles"][0], profile("broken", **plugins))

    with pytest.raises(ConfigError, match=re.escape(message)):
        cluster.deschedule(broken)

    cluster.actions.where("api.evict").assert_none()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"apiVersion": "descheduler/v1alpha1", "strategies": {}}, 'no longer read; use "descheduler/v1alpha2"'),
        ({"kind": "DeschedulerPolicy"}, 'apiVersion: must be "descheduler/v1alpha2", got None'),
        (make.pod("web"), 'kind: must be "DeschedulerPolicy"'),
        (make.config_map("empty"), "expected one DeschedulerPolicy, by itself or in the data of a ConfigMap"),
        (holder("policy.yaml"), "ConfigMap data.policy.yaml"),
        ("no-such-policy.yaml", "no-such-policy.yaml"),
        (policy_of(metricsProviders=[{"source": "Prometheus"}]), "metricsProviders[0].prometheus.url: is required"),
    ],
)
def test_what_is_no_valid_policy_is_refused_when_the_cluster_is_made(source, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        Cluster(descheduler_policy=source)


def test_an_error_in_a_file_has_its_line(cluster, tmp_path):
    path = tmp_path / "policy.yaml"
    path.write_text("apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicy\nmaxNoOfPodsToEvictTotal: many\n")

    with pytest.raises(ConfigError, match=r"policy.yaml:3: DeschedulerPolicy maxNoOfPodsToEvictTotal: must be"):
        cluster.deschedule(path)


@pytest.mark.parametrize(
    ("fields", "plugins", "message"),
    [
        ({"maxNoOfPodsToEvict": 0}, {}, 'did you mean "maxNoOfPodsToEvictTotal"?'),
        ({}, {"preEvictionFilter": {"enabled": ["X"]}}, 'did you mean "preevictionfilter"?'),
        ({}, {"filter": {"disabled": ["DefaultEvictor"]}}, 'has no effect: "DefaultEvictor" runs all the same'),
        ({}, {"sort": {"enabled": ["X"]}}, "plugins.sort: has no effect"),
    ],
)
def test_what_upstream_ignores_is_ignored_with_a_warning(cluster, fields, plugins, message):
    source = sweep(fields)
    source["profiles"][0]["plugins"] |= plugins

    with pytest.warns(PolicyWarning, match=re.escape(message)):
        assert cluster.deschedule(source).evicted == ["default/web-1"]


def test_a_misspelt_affinity_type_gets_a_suggestion(cluster):
    source = policy(RemovePodsViolatingNodeAffinity={"nodeAffinityType": ["requiredDuringScheduling"]})

    with pytest.warns(PolicyWarning, match='did you mean "requiredDuringSchedulingIgnoredDuringExecution"'):
        cluster.deschedule(source)


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ({"plugins": {"balance": {"enabled": ["RemoveDuplicate"]}}}, 'did you mean "RemoveDuplicates"?'),
        ({"plugins": {"balance": {"enabled": ["RemoveDuplicates"]}}}, "has no entry in pluginConfig"),
        ({"plugins": {"balance": {"enabled": ["PodLifeTime"]}}}, "is enabled at balance, but belongs at deschedule"),
        (profile(DefaultEvictor={"labelSelector": {"matchLabels": {"": ""}}}), "is not a valid label key"),
    ],
)
def test_a_profile_that_upstream_skips_is_skipped_with_a_warning(cluster, broken, message):
    with pytest.warns(PolicyWarning, match=re.escape(message)):
        report = cluster.deschedule(policy_of(broken | {"name": "broken"}, sweep()["profiles"][0]))

    assert report.evicted == ["default/web-1"]
    assert report.notes[0].startswith('the profile "broken" is skipped: ')


@pytest.mark.parametrize("source", [sweep({"nodeSelector": "a in"}), sweep(nodeFit=True, nodeSelector="a in")])
def test_a_malformed_node_selector_stops_evictions_with_a_warning(cluster, source):
    with pytest.warns(PolicyWarning, match="unable to parse the label selector"):
        assert cluster.deschedule(source).evicted == []


def test_utilisation_from_prometheus_is_unsupported_and_nothing_is_evicted(cluster):
    metrics = LOW | {"metricsUtilization": {"source": "Prometheus", "prometheus": {"query": "load"}}}
    source = policy(PodLifeTime={"maxPodLifeTimeSeconds": 0}, LowNodeUtilization=metrics)

    with pytest.raises(Unsupported, match="Prometheus queries are not simulated"):
        cluster.deschedule(source)

    cluster.actions.where("api.evict").assert_none()
