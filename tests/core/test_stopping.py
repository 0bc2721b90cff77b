"""A cluster can be stopped however busy it is, and a pace starves nobody."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from kubernetes import client

from harness import Cluster, Controller, make

MANY = 100_000


def first_pod_of(cluster):
    created = threading.Event()
    cluster.react("api.create", lambda action: created.set(), kind="Pod")
    return created


def test_closing_interrupts_a_settle_on_another_thread():
    with ThreadPoolExecutor(1) as pool:
        with Cluster() as cluster:
            is_busy = first_pod_of(cluster)
            cluster.apply(make.deployment("web", MANY))
            settling = pool.submit(cluster.settle)
            assert is_busy.wait(30)
        assert "closed by another thread" in str(settling.exception())
    assert 0 < len(cluster.list("Pod")) < MANY


def test_a_request_whose_consequences_are_cut_short_is_still_answered():
    with ThreadPoolExecutor(1) as pool:
        with Cluster() as cluster:
            is_busy = first_pod_of(cluster)
            apps = client.AppsV1Api(cluster.client())
            creating = pool.submit(apps.create_namespaced_deployment, "default", make.deployment("web", MANY))
            assert is_busy.wait(30)
        assert creating.result().metadata.name == "web"
    assert len(cluster.list("Pod")) < MANY


def test_closing_interrupts_reconcilers_that_write_nothing():
    is_busy = threading.Event()
    seen = []

    class Slow(Controller):
        kind = "ConfigMap"

        def reconcile(self, obj):
            is_busy.set()
            seen.append(obj.name)
            time.sleep(0.05)

    with Cluster(pace=1) as cluster:
        cluster.apply([make.config_map(f"c{number}") for number in range(500)])
        cluster.install(Slow())
        assert is_busy.wait(30)
    assert len(seen) < 500


def test_ctrl_c_ends_a_paced_test_that_is_busy(pytester):
    pytester.makepyfile(f"""
        import threading
        import pytest
        from harness import make

        @pytest.mark.cluster(pace=1)
        def test_it(cluster, request):
            is_busy = threading.Event()
            cluster.react("api.create", lambda action: is_busy.set(), kind="Pod")
            request.addfinalizer(lambda: print("cut short:", len(cluster.list("Pod")) < {MANY}))
            cluster.apply(make.deployment("web", {MANY}))
            is_busy.wait(30)
            raise KeyboardInterrupt
    """)
    result = pytester.runpytest("-s", "-p", "no:asyncio", "-p", "no:faker", no_reraise_ctrlc=True)
    result.stdout.fnmatch_lines(["*cut short: True*"])


def test_a_pace_that_cannot_be_kept_slips_warns_once_and_lets_callers_in(monkeypatch, recwarn):
    monkeypatch.setattr("harness.core.pace.LONGEST_LAG_SECONDS", 0.05)

    class Ticker(Controller):
        kind = "Namespace"

        def reconcile(self, obj):
            return 1

    with Cluster(pace=1e9) as cluster:
        start = cluster.now
        cluster.install(Ticker())
        times = set()
        while len(times) < 10:
            cluster.list("Node")
            times.add(cluster.now)
            time.sleep(0.01)
    assert cluster.now > start
    [warning] = [each for each in recwarn if each.category is RuntimeWarning]
    assert "can't keep pace=1e+09" in str(warning.message)
