import os
import re
import subprocess
import sys

import pytest

from harness import Cluster, make


@pytest.fixture
def crowded(cluster):
    cluster.apply(make.node("node-b", cpu=2), make.deployment("web", 3, cpu=1))
    cluster.advance(10)
    return cluster


def failure_of(check):
    with pytest.raises(AssertionError) as caught:
        check()
    return re.sub(r"#\d+ *", "#N ", re.sub(r"web-\w+-\w+", "web-X", str(caught.value)))


def test_where_takes_globs_labels_and_any_spelling_of_a_kind(crowded):
    crowded.actions.where("api.create", kind="po", name="web-*", labels="app=web").assert_count(3)
    crowded.actions.where("scheduler.*").where("*.bind", node="node-?", labels={"app": "web"}).assert_count(2)
    crowded.actions.where("scheduler.filter", outcome="*Insufficient cpu*").assert_once()
    crowded.actions.where(labels="app=db").assert_none()


def test_a_selection_is_as_of_now_and_the_log_is_live(cluster):
    log, selection = cluster.actions, cluster.actions.where("*")
    cluster.apply(make.pod("a"))
    assert (len(log), len(selection)) == (1, 0)


def test_an_action_keeps_what_it_saw(crowded):
    created = crowded.actions.where("api.create", kind="Pod")[0]
    assert "nodeName" not in created.object["spec"]


def test_a_wrong_count_shows_what_matched_and_what_came_nearest(crowded):
    lines = failure_of(lambda: crowded.actions.where("scheduler.bind", name="web-*").assert_count(3)).splitlines()
    assert lines[:3] == [
        'expected 3 actions matching scheduler.bind name="web-*", found 2 (seed 0, clock +10s)',
        "  matched  #N +0s  scheduler.bind    default/web-X -> node-b",
        "           #N +0s  scheduler.bind    default/web-X -> node-b",
    ]
    assert re.match(
        r"  nearest  #N \+0s  scheduler.filter  default/web-X.*Insufficient cpu.*\(point differs\)", lines[3]
    )


def test_an_order_may_have_other_actions_between(crowded):
    crowded.actions.assert_order(crowded.actions.where("api.create", kind="Pod"), "scheduler.bind", "agent.command")


def test_a_wrong_order_shows_what_came_too_early(crowded):
    text = failure_of(lambda: crowded.actions.assert_order("agent.command", "scheduler.filter"))
    assert text.startswith("expected agent.command, then scheduler.filter; found no scheduler.filter after #N (seed 0")
    assert "(too early)" in text


def names_and_uids(seed):
    with Cluster(seed=seed) as cluster:
        cluster.apply(make.nodes(5), make.deployment("web", 5))
        cluster.settle()
        return [(pod.name, pod.uid, pod["spec"]["nodeName"]) for pod in cluster.list("Pod")]


def test_the_seed_decides_names_uids_and_ties():
    assert names_and_uids(1) == names_and_uids(1) != names_and_uids(2)


def test_one_seed_gives_one_log_under_any_hash_seed():
    runs = [
        subprocess.Popen(
            [sys.executable, "-m", "tests.core.busy_day"],
            env=os.environ | {"PYTHONHASHSEED": value},
            stdout=subprocess.PIPE,
            text=True,
        )
        for value in ("0", "1", "4242")
    ]
    logs = [run.communicate()[0] for run in runs]
    assert logs[0] == logs[1] == logs[2]
    assert {"api", "scheduler", "descheduler", "agent"} <= set(re.findall(r"  (\w+)\.\w+ ", logs[0]))


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"name": ["a", "b"]}, "name= takes text or a glob"),
        ({"node": make.node("a")}, "node= takes text or a glob"),
        ({"failed": "true"}, "failed= takes True or False"),
        ({"subresource": "stauts"}, 'did you mean "status"'),
        ({"actor": "clinet"}, 'did you mean "client"'),
    ],
)
def test_a_query_that_could_never_match_is_refused(cluster, fields, text):
    with pytest.raises((TypeError, ValueError), match=text):
        cluster.actions.where(**fields).assert_none()
