"""The descheduler at an interval, as its Deployment runs it."""

import pytest

from harness import ConfigError, PolicyWarning, make
from tests.descheduler.support import policy

HOURLY = policy(PodLifeTime={"maxPodLifeTimeSeconds": 3600})


@pytest.fixture
def cluster(cluster):
    cluster.apply(make.nodes(2), make.deployment("web"))
    return cluster


def minutes(reports):
    return [report.time.hour * 60 + report.time.minute for report in reports]


def test_it_runs_at_once_and_then_at_each_interval_until_it_is_stopped(cluster):
    runs = cluster.deschedule_every("40m", HOURLY)

    cluster.advance("3h")
    runs.stop()
    cluster.advance("3h")

    assert minutes(runs.reports) == [0, 40, 80, 120, 160]
    assert minutes(report for report in runs.reports if report.evicted) == [80, 160]
    assert len(set(runs.evicted)) == 2


def test_the_first_cycle_sees_the_cluster_at_rest(cluster):
    cluster.apply(make.deployment("db", 2, node="node-0"))

    runs = cluster.deschedule_every("5m", policy({"maxNoOfPodsToEvictTotal": 1}, RemoveDuplicates={}))
    cluster.settle()

    assert len(runs.evicted) == 1


@pytest.mark.cluster(descheduler_policy=HOURLY)
def test_a_second_call_replaces_the_first(cluster):
    first, second = cluster.deschedule_every("1m"), cluster.deschedule_every("30m")

    cluster.advance("1h")

    assert (first.reports, minutes(second.reports)) == ([], [0, 30, 60])


def test_a_fork_keeps_the_rhythm(cluster):
    runs = cluster.deschedule_every("40m", HOURLY)
    cluster.advance("50m")
    fork = cluster.fork()

    fork.advance("30m")

    assert minutes([fork.actions.where("api.evict", actor="descheduler").assert_once()]) == [80]
    assert runs.evicted == []


def test_a_skipped_profile_warns_once_for_all_cycles(cluster):
    with pytest.warns(PolicyWarning) as caught:  # noqa: PT031
        cluster.deschedule_every("1m", HOURLY | {"profiles": [{"plugins": {"balance": {"enabled": ["Nothing"]}}}]})
        cluster.advance("5m")

    assert len(caught) == 1


def test_bad_input_is_refused_at_the_call(cluster):
    with pytest.raises(ValueError, match="must be at least a second"):
        cluster.deschedule_every(0, HOURLY)
    with pytest.raises(ConfigError, match="is required"):
        cluster.deschedule_every("5m", policy(PodLifeTime={}))
