"""Airflow's KubernetesPodOperator, unchanged. It polls and sleeps, which under `freeze_time` takes no time."""

import json
from datetime import timedelta
from types import SimpleNamespace
from unittest import mock

import pytest

from harness import make

pod_operator = pytest.importorskip("airflow.providers.cncf.kubernetes.operators.pod")
pytestmark = pytest.mark.cluster(freeze_time=True)


@pytest.fixture
def run(cluster):
    """Executes a task as a worker would, and gives its result."""
    cluster.apply(make.node("worker"))

    def run(**options):
        task = pod_operator.KubernetesPodOperator(
            task_id="report", image="report:1", namespace="default", kubernetes_conn_id=None, **options
        )
        instance = mock.Mock(dag_id="nightly", task_id="report", map_index=-1, try_number=1, max_tries=0, stats_tags={})
        context = {
            "ti": instance,
            "task_instance": instance,
            "run_id": "run-1",
            "dag": SimpleNamespace(dag_id="nightly"),
        }
        return task.execute(context)

    return run


def test_a_long_pods_log_is_relayed(cluster, run):
    cluster.image("report:*", runs_for="30m", logs={"0s": "started", "29m": "all rows written"})
    start, relayed = cluster.now, []

    run(log_formatter=lambda container, line: relayed.append(line.strip()) or line)

    assert relayed == ["started", "all rows written"]
    assert timedelta(minutes=30) <= cluster.now - start < timedelta(minutes=31)
    assert cluster.list("Pod") == []


def test_a_failing_pod_fails_the_task(cluster, run):
    cluster.image("report:*", runs_for="5m", exit_code=3)
    with pytest.raises(Exception, match="returned a failure"):
        run()


def test_an_unschedulable_pod_times_out(cluster, run):
    start = cluster.now
    with pytest.raises(Exception, match="Unschedulable") as failure:
        run(node_selector={"pool": "gpu"}, schedule_timeout_seconds=300)
    assert "too long to be scheduled" in str(failure.value.__context__)
    assert cluster.now - start >= timedelta(seconds=300)


def test_a_returned_value_is_read_from_the_sidecar(cluster, run):
    def sidecar(action):
        if action.stdin is None:
            return json.dumps({"rows": 42})
        cluster.pod(action.name).complete(container=action.container)  # Airflow has typed `kill` into its shell.
        return ""

    cluster.image("report:*", runs_for="1m")
    cluster.react("api.exec", sidecar, container="airflow-xcom-sidecar")

    assert run(do_xcom_push=True) == {"rows": 42}
