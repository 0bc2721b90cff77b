"""A long run's log is bounded, and nothing gives an answer that the dropped actions could change."""

import json

import pytest

from harness import ApiError, Cluster, Unsupported, make
from harness.report import read_actions
from tests.report.pages import read_runs


def maps(first, last):
    return [make.config_map(f"c{number}") for number in range(first, last)]


@pytest.fixture
def trimmed(cluster_factory):
    """Actions 0 to 99 created c0 to c99, and the latest 20 to 22 are kept."""
    cluster = cluster_factory(max_actions=20, controllers=False)
    cluster.apply(maps(0, 100))
    return cluster


def test_positions_count_from_the_start_of_the_run(trimmed):
    actions = trimmed.actions

    assert len(actions) == 100
    assert (actions[80].name, actions[80].index, actions[-1].name) == ("c80", 80, "c99")
    assert [action.name for action in actions[:96:-1]] == ["c99", "c98", "c97"]
    assert actions[10:10] == []
    actions[80:].where(name="c9*").assert_count(10)
    assert str(actions).startswith("  (the first 78 actions are gone)\n  #78")
    with pytest.raises(IndexError):
        actions[100]


@pytest.mark.parametrize(
    "ask",
    [
        lambda actions: actions.where(name="c0").assert_none(),
        lambda actions: actions.assert_order("api.create", "api.delete"),
        lambda actions: actions[0],
        lambda actions: actions[-50:],
        lambda actions: actions[::-1],
        lambda actions: list(reversed(actions)),
        list,
    ],
)
def test_a_question_that_needs_a_dropped_action_is_refused(trimmed, ask):
    with pytest.raises(Unsupported, match=r"the first 78 of these 100 actions are gone.*actions\[78:\].*max_actions"):
        ask(trimmed.actions)


def test_a_saved_log_says_what_is_gone(trimmed, tmp_path):
    trimmed.save_actions(tmp_path / "log.jsonl")
    (saved,) = read_actions(tmp_path / "log.jsonl")

    assert json.loads((tmp_path / "log.jsonl").read_text().splitlines()[0])["dropped"] == 78
    assert (len(saved), saved[80].name) == (100, "c80")
    with pytest.raises(Unsupported, match="trimmed"):
        saved.where("api.create")


def test_the_timeline_says_what_is_gone(trimmed, tmp_path):
    trimmed.report(tmp_path / "page.html")

    assert "the first 78 actions" in read_runs(tmp_path / "page.html")[0].data["leftOut"]


@pytest.mark.parametrize("count", [1, 50])
def test_a_refused_apply_leaves_no_actions(trimmed, count):
    with pytest.raises(ApiError):
        trimmed.apply(maps(100, 100 + count), make.config_map("Not a name"))
    trimmed.apply(make.config_map("next"))

    assert [(action.index, action.name) for action in trimmed.actions[100:]] == [(100, "next")]


def test_a_reactors_own_actions_have_the_same_bound(cluster_factory):
    cluster = cluster_factory(max_actions=5)
    binds = cluster.react("api.bind")
    cluster.apply(make.node("a"), make.deployment("web", 10))
    cluster.settle()

    binds.actions.assert_count(10)
    with pytest.raises(Unsupported, match="trimmed"):
        binds.actions.where(node="a")


def test_a_fork_has_the_bound_too(trimmed):
    with trimmed.fork() as fork:
        fork.apply(maps(100, 200))
        with pytest.raises(Unsupported, match="trimmed"):
            list(fork.actions)


@pytest.mark.parametrize("bound", [0, -1, True, "many"])
def test_a_bound_that_makes_no_sense(bound):
    with pytest.raises(ValueError, match="max_actions is a whole number from 1, or None"):
        Cluster(max_actions=bound)
