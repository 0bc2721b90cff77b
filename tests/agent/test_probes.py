"""Startup, readiness and liveness probes, and readiness gates."""

import random

from harness.agent.moments import NEVER, SECOND
from harness.agent.runtime.interface import Answers
from harness.agent.runtime.probes import verdicts
from tests.agent.helpers import commands, condition, container, events, first, is_ready, probe, run


def run_probed(cluster, **probes):
    run(cluster, containers=[container("web", **probes)])


def test_readiness_waits_for_the_first_probe_that_is_answered(cluster):
    cluster.image("web", ready_after=12)
    run_probed(cluster, readinessProbe=probe(initialDelaySeconds=5, periodSeconds=10))
    cluster.advance(19)
    assert not is_ready(cluster)

    cluster.advance(1)
    assert is_ready(cluster)


def test_passing_probes_keep_no_timer(cluster):
    run_probed(cluster, readinessProbe=probe(), livenessProbe=probe(), startupProbe=probe())

    assert is_ready(cluster)
    assert cluster._runtime.loop.next_due is None


def test_a_liveness_probe_kills_a_slow_starter(cluster):
    cluster.image("web", ready_after=60)
    run_probed(cluster, livenessProbe=probe())
    cluster.advance(30)

    assert commands(cluster) == [("start", "web", 0), ("stop", "web", 30), ("restart", "web", 30)]
    assert events(cluster)["Killing"] == "Container web failed liveness probe, will be restarted"


def test_a_startup_probe_protects_a_slow_starter(cluster):
    cluster.image("web", ready_after=60)
    run_probed(cluster, livenessProbe=probe(), startupProbe=probe(failureThreshold=30))
    cluster.advance(59)
    assert not first(cluster)["started"]

    cluster.advance(1)
    assert (is_ready(cluster), first(cluster)["restartCount"]) == (True, 0)


def test_a_startup_probe_gives_up(cluster):
    cluster.image("web", ready_after="1h")
    run_probed(cluster, startupProbe=probe())
    cluster.advance(30)

    assert first(cluster)["restartCount"] == 1
    assert events(cluster)["Unhealthy"].startswith("Startup probe failed")


def test_a_container_that_hangs_goes_unready_and_is_then_restarted(cluster):
    run_probed(cluster, readinessProbe=probe(periodSeconds=2), livenessProbe=probe())
    cluster.pod("web").hang()
    cluster.advance(5)
    assert is_ready(cluster)

    cluster.advance(1)
    assert not is_ready(cluster)

    cluster.advance(24)
    assert (is_ready(cluster), first(cluster)["restartCount"]) == (True, 1)


def test_readiness_is_probed_at_once_when_the_startup_probe_passes(cluster):
    cluster.image("web", ready_after=3)
    run_probed(
        cluster, startupProbe=probe(periodSeconds=1, failureThreshold=30), readinessProbe=probe(periodSeconds=60)
    )
    cluster.advance(3)

    assert is_ready(cluster)


def test_the_first_probe_is_the_first_tick_after_the_initial_delay(cluster):
    run_probed(cluster, readinessProbe=probe(initialDelaySeconds=5, periodSeconds=30))
    cluster.advance(29)
    assert not is_ready(cluster)

    cluster.advance(1)
    assert is_ready(cluster)


def test_a_pod_that_never_gets_ready_says_so_and_then_costs_nothing(cluster):
    cluster.image("web", ready_after=NEVER)
    run_probed(cluster, readinessProbe=probe())
    assert events(cluster)["Unhealthy"].startswith("Readiness probe failed")

    cluster.advance(20)
    assert cluster._runtime.loop.next_due is None


def test_readiness_can_be_set_by_hand(cluster):
    run(cluster, containers=["a", "b"])
    cluster.pod("web").set_ready(False, container="b")
    cluster.settle()
    assert condition(cluster, "Ready")["message"] == "containers with unready status: [b]"

    cluster.pod("web").set_ready(True)
    cluster.settle()
    assert is_ready(cluster)


def test_a_readiness_gate_holds_the_pod(cluster):
    run(cluster, readinessGates=[{"conditionType": "example.com/lb"}])
    assert condition(cluster, "Ready")["reason"] == "ReadinessGatesNotReady"
    assert condition(cluster, "ContainersReady")["status"] == "True"

    conditions = [*cluster.get("Pod", "web")["status"]["conditions"], {"type": "example.com/lb", "status": "True"}]
    cluster.patch("Pod", "web", {"status": {"conditions": conditions}})
    cluster.settle()
    assert is_ready(cluster)


def probe_every_second(spec, windows):
    """When a kubelet that really probes would change the container's readiness, and when it would kill it."""
    has_started, changes, streaks = "startupProbe" not in spec, [], {kind: [] for kind in spec}
    started_at = 0
    for second in range(400):
        for kind, settings in spec.items():
            delay, period = settings["initialDelaySeconds"], settings["periodSeconds"]
            if kind == "readinessProbe":
                is_due = second >= delay and (second - started_at) % period == 0
            else:
                is_due = second > max(delay, started_at) and second % period == 0
            if has_started == (kind == "startupProbe") or not is_due:
                continue
            passes = any(up <= second < down for up, down in windows)
            streaks[kind] = [*streaks[kind], passes] if passes in streaks[kind] else [passes]
            if len(streaks[kind]) < settings.get("successThreshold" if passes else "failureThreshold", 1):
                continue
            if kind == "readinessProbe":
                changes += [second] if passes != len(changes) % 2 else []
            elif not passes:
                return changes, second
            if not has_started:
                has_started, started_at = True, second
    return changes, NEVER


def test_the_verdicts_are_those_of_probing_every_period():
    rng = random.Random(0)
    for _ in range(300):
        limits = {"initialDelaySeconds": (0, 20), "periodSeconds": (1, 12), "failureThreshold": (1, 5)}
        kinds = ["startupProbe"] if rng.random() < 0.5 else []
        kinds += ["readinessProbe", "livenessProbe"][: rng.randint(1, 2)]
        spec = {kind: {key: rng.randint(*bounds) for key, bounds in limits.items()} for kind in kinds}
        spec["readinessProbe"]["successThreshold"] = rng.randint(1, 3)
        edges = [*sorted(rng.sample(range(1, 200), rng.randint(1, 6))), NEVER]
        windows = list(zip(edges[::2], edges[1::2], strict=False))
        in_micros = tuple((up * SECOND, down * SECOND) for up, down in windows)

        found = verdicts(spec, 0, 0, Answers(in_micros, in_micros))

        changes = [moment / SECOND for moment in found.readiness if moment <= found.killed_at]
        assert (changes, found.killed_at / SECOND) == probe_every_second(spec, windows)
