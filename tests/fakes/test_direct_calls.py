"""The fake plugins by themselves, with no cluster."""

import dataclasses

import pytest

from harness import PluginError, Status, UnhandledAction, make
from harness.fakes import (
    BalanceAction,
    DescheduleAction,
    FakeBalancePlugin,
    FakeDeschedulePlugin,
    FakeFilterPlugin,
    FakePlugin,
    FakePluginArgs,
    FilterAction,
    PreEvictionFilterAction,
    Reactor,
    SimpleReactor,
)

ALL = [FakePlugin, FakeDeschedulePlugin, FakeBalancePlugin, FakeFilterPlugin]
RUNS = [
    (FakePlugin, "deschedule", "Deschedule"),
    (FakePlugin, "balance", "Balance"),
    (FakeDeschedulePlugin, "deschedule", "Deschedule"),
    (FakeBalancePlugin, "balance", "Balance"),
]
VOTES = [("filter", "Filter"), ("pre_eviction_filter", "PreEvictionFilter")]


@pytest.mark.parametrize(("cls", "method", "point"), RUNS)
def test_an_unhandled_run_is_an_error_that_names_the_point(cls, method, point):
    fake = cls()
    fake.add_reactor(point, lambda action: (False, True, RuntimeError("dropped")))

    assert str(getattr(fake, method)([]).err) == f'unhandled "{point}" action'


@pytest.mark.parametrize(("cls", "method", "point"), RUNS)
def test_a_handled_run_holds_the_error_and_drops_the_vote(cls, method, point):
    fake, error = cls(), RuntimeError("boom")
    results = iter([(True, False, None), (True, True, error)])
    fake.add_reactor(point, lambda action: next(results))

    assert getattr(fake, method)([]) == Status.success()
    assert getattr(fake, method)([]).err is error


def test_the_first_reactor_that_handles_an_action_ends_the_chain():
    fake, asked = FakePlugin("probe"), []
    fake.add_reactor("Deschedule", lambda action: asked.append("other point"))
    fake.add_reactor("*", lambda action: asked.append("passes"))
    fake.add_reactor("descheduler.*", lambda action: asked.append("handles") or True)
    fake.add_reactor("Balance", lambda action: asked.append("too late"))

    assert fake.balance([]).ok
    assert asked == ["passes", "handles"]


@pytest.mark.parametrize("cls", [FakePlugin, FakeFilterPlugin])
@pytest.mark.parametrize(("method", "point"), VOTES)
@pytest.mark.parametrize(
    ("result", "passes"),
    [(True, True), (False, False), (Status.unschedulable("no"), False), ((True, True, PluginError("dropped")), True)],
)
def test_a_filter_gives_its_reactors_vote(cls, method, point, result, passes):
    fake = cls()
    fake.add_reactor(point, lambda action: result)

    assert getattr(fake, method)(make.pod("web")) is passes


@pytest.mark.parametrize(("method", "point"), VOTES)
def test_an_unhandled_vote_is_yes_for_fake_plugin_and_raises_for_the_filter_plugin(method, point):
    assert getattr(FakePlugin(), method)(make.pod("web")) is True
    with pytest.raises(UnhandledAction, match=f'unhandled "{point}" action'):
        getattr(FakeFilterPlugin(), method)(make.pod("web"))


def test_calls_are_kept_as_actions_of_their_own_classes():
    handle, nodes, pod = object(), make.nodes(2), make.pod("web", labels={"app": "web"})
    fake = FakePlugin.new(FakePluginArgs(), handle)

    fake.deschedule(nodes), fake.balance(nodes), fake.filter(pod), fake.pre_eviction_filter(pod)

    first, second, third, fourth = fake.actions
    assert list(map(type, fake.actions)) == [DescheduleAction, BalanceAction, FilterAction, PreEvictionFilterAction]
    assert all([first.can_deschedule(), second.can_balance(), third.can_filter(), fourth.can_pre_eviction_filter()])
    assert (first.nodes, third.object) == (nodes, pod)
    assert all(action.deep_copy().handle is handle for action in fake.actions)
    fake.actions.where(kind="pods", labels="app=web").assert_count(2)


def test_a_reactor_cannot_change_the_callers_nodes():
    fake = FakePlugin()
    fake.add_reactor("Balance", lambda action: action.nodes[0]["metadata"].update(name="other"))

    with pytest.raises(TypeError, match="read-only"):
        fake.balance(make.nodes(1))


def test_the_chain_takes_any_object_with_handles_and_react():
    class OnlyWeb:
        def handles(self, action):
            return action.name == "web"

        def react(self, action):
            return False

    fake = FakePlugin()
    fake.reaction_chain = [SimpleReactor("*", lambda action: True)]
    fake.reaction_chain.insert(0, OnlyWeb())

    assert isinstance(OnlyWeb(), Reactor)
    assert [fake.filter(make.pod(name)) for name in ("web", "db")] == [False, True]


@pytest.mark.parametrize("cls", ALL)
def test_new_makes_a_fresh_fake_and_a_builder_reuses_its_own(cls):
    args, fake = cls.Args(), cls("probe")
    fresh = cls.new(args, "handle")

    assert (fresh.name, fresh.reaction_chain, fresh.handle) == ("", [], "handle")
    assert fake.builder()(args, "first") is fake.builder()(args, "last") is fake
    assert (fake.plugin_name, fake.args, fake.handle) == ("probe", args, "last")


@pytest.mark.parametrize("cls", ALL)
def test_arguments_of_another_type_are_refused(cls):
    with pytest.raises(TypeError, match="want args to be of type FakePluginArgs, got dict"):
        cls.new({}, None)
    with pytest.raises(TypeError, match=f"want args to be of type {cls.__name__}Args, got dict"):
        cls().builder()({}, None)


@pytest.mark.parametrize("cls", ALL)
def test_arguments_are_frozen_and_their_hooks_do_nothing(cls):
    args = cls.Args()
    args.validate()

    assert args.with_defaults() is args
    with pytest.raises(dataclasses.FrozenInstanceError):
        args.anything = 1


def test_a_misspelt_point_gets_a_suggestion():
    with pytest.raises(ValueError, match="no extension point") as caught:
        FakePlugin("probe").add_reactor("scheduler.fliter", print)

    assert str(caught.value) == (
        'FakePlugin "probe": no extension point "scheduler.fliter"; did you mean "scheduler.filter"?'
    )
