"""Users' own strategies and filters, and fakes and reactors at the descheduler's points."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

import pytest

from harness import (
    ConfigError,
    DeschedulerPlugin,
    FakePlugin,
    PluginError,
    PolicyWarning,
    Status,
    UnhandledAction,
    make,
)
from harness.descheduler import PluginArgs
from harness.fakes import FakeBalancePlugin, FakeFilterPlugin
from tests.descheduler.support import policy, policy_of, profile, running, sweep


@dataclass(frozen=True)
class EvictAppArgs(PluginArgs):
    app_name: str = "web"
    older_than: timedelta = timedelta()
    weights: Mapping[str, list[int]] | None = None

    def validate(self):
        if not self.app_name:
            raise ConfigError("appName: must not be empty")


class EvictApp(DeschedulerPlugin):
    Args = EvictAppArgs

    def deschedule(self, nodes):
        for pod in self.handle.pods_on(nodes):
            if pod.labels["app"] == self.args.app_name:
                self.handle.evict(pod, f"{self.handle.profile} says so")


@pytest.fixture
def cluster(cluster):
    cluster.load(make.nodes(2), running("web-1"), running("db-1"), running("web-bare", owner=None))
    return cluster


def naming(plugin, point):
    source = sweep() if "filter" in point else policy()
    source["profiles"][0]["plugins"][point] = {"enabled": [plugin]}
    return source


@pytest.mark.parametrize("plugin", [EvictApp, EvictApp()], ids=["class", "instance"])
def test_an_installed_strategy_runs_without_a_policy_and_under_the_default_protections(cluster, plugin):
    cluster.install(plugin)

    report = cluster.deschedule()

    assert report.why("web-1") == "evicted default/web-1 from node-0 by EvictApp: default says so"
    assert [(refusal.pod, refusal.kept_by) for refusal in report.refusals] == [("default/web-bare", "BarePods")]
    cluster.actions.where("descheduler.deschedule", plugin="EvictApp").assert_once()
    cluster.actions.where("descheduler.filter", name="web-bare", plugin="DefaultEvictor", failed=True).assert_once()


@pytest.mark.parametrize("plugin", [EvictApp, EvictApp()], ids=["class", "instance"])
def test_each_profile_gives_a_plugin_its_own_arguments(cluster, plugin):
    cluster.install(plugin, "Cull")
    args = {"appName": "db", "olderThan": "90m", "weights": {"a": [1]}}

    report = cluster.deschedule(policy_of(profile("first", Cull=args), profile("second", Cull={})))

    assert [(each.pod, each.profile) for each in report.evictions] == [
        ("default/db-1", "first"),
        ("default/web-1", "second"),
    ]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"appName": ""}, "profiles[0].pluginConfig[0].args.appName: must not be empty (in EvictApp)"),
        ({"app_name": "db"}, 'args.app_name: unknown field; did you mean "appName"?'),
        ({"weights": {"a": ["1"]}}, "args.weights.a[0]: must be a whole number"),
    ],
)
def test_a_users_arguments_are_checked_as_built_in_ones_are(cluster, args, message):
    cluster.install(EvictApp)

    with pytest.raises(ConfigError, match=re.escape(message)):
        cluster.deschedule(policy(EvictApp=args))


@pytest.mark.cluster(descheduler_policy=policy(EvictApp={"appName": "db"}))
def test_a_policy_may_name_a_plugin_that_is_installed_later(cluster):
    cluster.install(EvictApp)

    assert cluster.deschedule().evicted == ["default/db-1"]


def test_a_profile_that_mentions_a_plugin_decides_for_itself(cluster):
    cluster.install(EvictApp)

    assert cluster.deschedule(policy_of({"plugins": {"deschedule": {"disabled": ["EvictApp"]}}})).evicted == []
    with pytest.warns(PolicyWarning, match="configured but not enabled"):
        assert cluster.deschedule(policy_of({"pluginConfig": [{"name": "EvictApp"}]})).evicted == []


@pytest.mark.parametrize("method", ["filter", "pre_eviction_filter"])
def test_a_users_filter_guards_built_in_strategies(cluster, method):
    def vote(self, pod):
        return Status.unschedulable("it holds state") if pod.labels["app"] == "db" else True

    cluster.install(type("Guard", (DeschedulerPlugin,), {method: vote})())

    report = cluster.deschedule(sweep())

    assert report.evicted == ["default/web-1"]
    assert report.why("db-1") == "kept default/db-1 on node-0 from PodLifeTime by Guard: it holds state"


def test_a_plugins_error_stops_nothing_but_its_bug_fails_the_test(cluster):
    class Flaky(DeschedulerPlugin):
        trouble = PluginError("no data")

        def deschedule(self, nodes):
            raise self.trouble

    cluster.install(flaky := Flaky())
    cluster.install(EvictApp)

    report = cluster.deschedule()

    assert (report.errors, report.evicted) == (['plugin "Flaky" finished with error: no data'], ["default/web-1"])
    flaky.trouble = KeyError("bug")
    with pytest.raises(KeyError):
        cluster.deschedule()


def test_a_senseless_plugin_is_refused(cluster):
    class Chatty(DeschedulerPlugin):
        def filter(self, pod):
            return "yes"

    with pytest.raises(TypeError, match="has none of the methods deschedule, balance, filter, pre_eviction_filter"):
        cluster.install(DeschedulerPlugin())
    with pytest.raises(ValueError, match='"PodLifeTime" is installed already'):
        cluster.install(EvictApp, "PodLifeTime")
    cluster.install(Chatty)
    with pytest.raises(TypeError, match=r"\"Chatty\" returned 'yes' at descheduler.filter"):
        cluster.deschedule(sweep())


def test_all_profiles_deschedule_before_any_balances(cluster):
    fake = FakePlugin("probe")
    cluster.install(fake)
    fake.add_reactor("descheduler.*", lambda action: True)

    cluster.deschedule(policy_of(profile("a"), profile("b")))

    assert [(action.point, action.handle.profile) for action in fake.actions] == [
        (f"descheduler.{point}", name) for point in ("deschedule", "balance") for name in "ab"
    ]
    assert fake.actions[0].can_deschedule()
    assert fake.actions[0].nodes == cluster.list("Node")


def test_a_fake_evicts_through_the_handle_and_its_failure_is_collected(cluster):
    def evict_and_fail(action):
        action.handle.evict(action.handle.get("Pod", "db-1"))
        return True, False, RuntimeError("halfway")

    fake = FakeBalancePlugin("probe")
    fake.add_reactor("*", evict_and_fail)
    cluster.install(fake)

    report = cluster.deschedule()

    assert [(each.pod, each.strategy) for each in report.evictions] == [("default/db-1", "probe")]
    assert report.errors == ['plugin "probe" finished with error: halfway']
    assert [action.point for action in fake.actions] == ["descheduler.balance"]


def test_an_installed_fake_abstains_but_one_that_a_profile_names_must_answer(cluster):
    runner, voter = FakePlugin("runner"), FakeFilterPlugin("voter")
    runner.add_reactor("Balance", lambda action: None)
    voter.add_reactor("Filter", lambda action: None)
    cluster.install(runner)
    cluster.install(voter)

    assert cluster.deschedule().errors == []
    assert cluster.deschedule(naming("runner", "balance")).errors == [
        'plugin "runner" finished with error: unhandled "Balance" action'
    ]
    runner.actions.where("Balance").assert_count(2)
    assert runner.handle.profile == "default"
    with pytest.raises(UnhandledAction, match='unhandled "Filter" action'):
        cluster.deschedule(naming("voter", "filter"))


def test_a_reactor_can_refuse_a_pod_but_not_lift_a_protection(cluster):
    cluster.react("descheduler.filter", name="web-bare", returns=True)
    cluster.react("PreEvictionFilter", labels="app=db", returns=False)

    assert cluster.deschedule(sweep()).evicted == ["default/web-1"]
