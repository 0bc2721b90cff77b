"""Two copies of the official client's leader election."""

import pytest
from kubernetes.leaderelection import electionconfig, leaderelection
from kubernetes.leaderelection.resourcelock.configmaplock import ConfigMapLock


@pytest.fixture
def leaders():
    return []


@pytest.fixture
def candidates(cluster, leaders):
    def candidate(name):
        def run():
            config = electionconfig.Config(
                ConfigMapLock("lock", "default", name),
                lease_duration=17,
                renew_deadline=15,
                retry_period=5,
                onstarted_leading=lambda: leaders.append((name, cluster.now)),
                onstopped_leading=lambda: None,
            )
            leaderelection.LeaderElection(config).run()

        # The election does not survive a connection error, so it relies on its container being restarted.
        return cluster.start(run, name=name, restarts=True)

    return {name: candidate(name) for name in ("a", "b")}


def test_the_other_takes_over_when_the_leader_is_cut_off(cluster, candidates, leaders):
    cluster.advance("2m")
    ((first, _),) = leaders

    candidates[first].disconnect()
    cut_off = cluster.now
    cluster.run_until(lambda: len(leaders) == 2)

    second, took_over = leaders[1]
    assert second != first
    assert 17 <= (took_over - cut_off).total_seconds() <= 17 + 2 * 5

    candidates[first].reconnect()
    cluster.advance("2m")
    assert len(leaders) == 2
    assert candidates[first].is_running  # As a follower.
