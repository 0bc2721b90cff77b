import pytest

from harness import ApiError, Cluster, FakePlugin, LostResponse, PluginError, Status, make


def node_of(cluster, name):
    return cluster.get("Pod", name)["spec"].get("nodeName")


def test_skip_and_times_choose_which_actions_fail(cluster):
    script = cluster.react("api.create", kind="Pod", skip=1, times=2, raises=ApiError(500))
    cluster.apply(make.replica_set("db", 3))
    cluster.advance(1)
    assert [action.failed for action in cluster.actions.where("api.create", kind="Pod")] == [
        False,
        True,
        True,
        False,
        False,
    ]
    script.actions.assert_count(2)
    assert len(cluster.list("Pod")) == 3


def test_reactors_never_see_the_tests_own_writes(cluster):
    spy = cluster.react("api.*")
    cluster.apply(make.config_map("a"))
    cluster.patch("cm", "a", {"data": {"k": "v"}})
    cluster.delete("cm", "a")
    spy.actions.assert_none()
    cluster.actions.where(actor="test").assert_order("api.create", "api.patch", "api.delete")


def test_true_at_a_step_does_the_real_thing_and_ends_the_asking(cluster):
    cluster.react("api.bind", returns=True)
    later = cluster.react("api.bind", raises=ApiError(500), optional=True)
    cluster.apply(make.nodes(1), make.pod("a"))
    cluster.settle()
    assert node_of(cluster, "a") == "node-0"
    later.actions.assert_none()


def test_a_yes_at_a_vote_leaves_the_others_their_say(cluster):
    cluster.react("scheduler.filter", returns=True)
    cluster.react("scheduler.filter", node="node-0", returns=Status.unschedulable("under repair"))
    cluster.apply(make.nodes(2), make.node("tainted", taints=["a=b"]))
    decision = cluster.explain(make.pod("a"))
    assert decision.feasible == ["node-1"]
    assert decision.rejected["node-0"] == "under repair"


def test_a_score_is_added_with_the_plugins_weight(cluster):
    fake = FakePlugin("taste")
    fake.add_reactor("scheduler.score", lambda action: 40 if action.node == "node-1" else None)
    cluster.install(fake, weight=3)
    cluster.apply(make.nodes(2))
    assert {node: own.get("taste", 0) for node, own in cluster.explain(make.pod("a")).scores.items()} == {
        "node-0": 0,
        "node-1": 120,
    }


def test_nodes_that_a_reactor_leaves_unhandled_are_one_action(cluster, fake_plugin):
    fake_plugin.add_reactor("scheduler.filter", lambda action: False if action.node == "node-0" else None)
    cluster.apply(make.nodes(4), make.pod("a"))
    cluster.settle()
    assert fake_plugin.actions.where(failed=True).assert_once().node == "node-0"
    summary = fake_plugin.actions.where(failed=False).assert_once()
    assert [node.name for node in summary.nodes] == ["node-1", "node-2", "node-3"]


def test_explain_counts_against_no_times_and_records_nothing(cluster):
    cluster.apply(make.nodes(1), make.pod("a"))
    script = cluster.react("scheduler.filter", times=1, returns=False)
    recorded = len(cluster.actions)
    assert cluster.explain("a").feasible == cluster.explain("a").feasible == []
    assert len(cluster.actions) == recorded
    cluster.advance(10)
    script.actions.assert_once()
    assert node_of(cluster, "a") == "node-0"


def test_removing_a_veto_wakes_the_pod(cluster):
    veto = cluster.react("scheduler.filter", returns=False)
    cluster.apply(make.nodes(1), make.pod("a"))
    cluster.settle()
    assert node_of(cluster, "a") is None
    veto.remove()
    cluster.advance(10)
    assert node_of(cluster, "a") == "node-0"


@pytest.mark.parametrize(
    "script",
    [
        {"returns": False},
        {"returns": (True, False, "boom")},
        {"raises": PluginError("boom")},
        {"raises": ConnectionResetError},
    ],
)
def test_every_kind_of_scripted_failure_is_retried(cluster, script):
    cluster.react("api.create", kind="Pod", times=1, **script)
    cluster.apply(make.replica_set("web"))
    cluster.settle()
    assert cluster.list("Pod") == []
    cluster.advance(1)
    assert len(cluster.list("Pod")) == 1


def test_a_lost_response_is_stored_all_the_same(cluster):
    cluster.react("api.create", kind="Pod", times=1, raises=LostResponse())
    cluster.apply(make.replica_set("web"))
    cluster.advance(1)
    assert cluster.actions.where("api.create", kind="Pod").assert_once().failed
    assert len(cluster.list("Pod")) == 1


def test_a_failed_assert_in_a_reaction_comes_out_of_settle_and_loses_no_work(cluster):
    def check(action):
        assert action.name == "other"

    script = cluster.react("api.create", check, kind="Pod")
    cluster.apply(make.replica_set("web"))
    with pytest.raises(AssertionError, match="other"):
        cluster.settle()
    script.remove()
    cluster.settle()
    assert len(cluster.list("Pod")) == 1


@pytest.mark.parametrize(
    ("point", "result"),
    [
        ("scheduler.score", True),
        ("scheduler.score", 101),
        ("scheduler.filter", 1),
        ("api.bind", "text"),
        ("agent.command", 5),
    ],
)
def test_a_senseless_result_names_the_reactor(cluster, point, result):
    def confused(action):
        return result

    cluster.react(point, confused)
    cluster.apply(make.nodes(2), make.pod("a"))
    with pytest.raises(TypeError, match=rf"confused \(test_reactors.py:\d+\).* returned {result!r} at {point}"):
        cluster.settle()


async def coroutine_reaction(action):
    return None


@pytest.mark.parametrize(
    ("arguments", "fields", "message"),
    [
        (["scheduler.fliter"], {}, 'no extension point "scheduler.fliter"; did you mean "scheduler.filter"'),
        (["evict"], {}, 'did you mean "api.evict"'),
        (["api.create"], {"nmae": "a"}, 'no field "nmae"; did you mean "name"'),
        (["api.create"], {"kind": "Deploymnet"}, 'did you mean "Deployment"'),
        (["api.create"], {"labels": "a in b"}, "label selector"),
        (["api.create"], {"times": 0}, "times="),
        (["api.create"], {"raises": 500}, "such as ApiError"),
        (["api.create"], {"raises": ApiError(500), "returns": True}, "one of"),
        (["api.create", coroutine_reaction], {}, "coroutine function"),
    ],
)
def test_a_mistake_in_a_script_is_refused_at_once(cluster, arguments, fields, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cluster.react(*arguments, **fields)


def test_an_outcome_that_never_fired_fails_when_the_block_closes():
    def misdirected():
        with Cluster() as cluster:
            cluster.react("api.create", kind="Pod", name="wbe-*", raises=ApiError(500))
            cluster.apply(make.replica_set("web"))
            cluster.settle()

    with pytest.raises(AssertionError, match=r"(?s)never fired.*nearest.*default/web-.*\(name differs\)"):
        misdirected()


def test_an_exception_is_scripted_with_raises_and_not_with_returns(cluster):
    with pytest.raises(TypeError, match="use raises=ApiError"):
        cluster.react("api.create", returns=ApiError(500))


def test_a_reactor_cannot_choose_by_an_outcome_that_is_yet_to_come(cluster):
    with pytest.raises(ValueError, match="before an action has an outcome"):
        cluster.react("api.create", lambda action: None, failed=True)
