"""Loading a cluster that was at rest, with gaps in the dump and a clock that differs."""

import math
from datetime import UTC, datetime

import pytest

from harness import Cluster, NotSimulatedWarning, make
from tests.conformance.controllers import manifests as m

LATER = datetime(2026, 3, 1, 12, 30, tzinfo=UTC)


def dump_of(kinds, *manifests):
    source = Cluster(seed=1, start=LATER)
    source.image("broken", pull_error=True)
    source.image("endless", runs_for=math.inf)
    source.apply(make.nodes(3), *manifests)
    source.settle()
    return [obj for kind in kinds.split() for obj in source.list(kind)]


@pytest.mark.parametrize("start", [None, LATER])
def test_workloads_without_their_revisions_and_configuration_rest_for_a_day(cluster_factory, start):
    spec = {"containers": [{"name": "main", "image": "app:1", "envFrom": [{"configMapRef": {"name": "settings"}}]}]}
    workloads = (
        make.deployment("a", 3, spec=spec),
        make.stateful_set("b", 2, spec=spec),
        make.daemon_set("c", spec=spec),
    )
    others = make.config_map("settings", {}), make.service("a"), make.disruption_budget("a", max_unavailable=1)
    cluster = cluster_factory(start=start)
    cluster.load(dump_of("no deploy rs sts ds po svc ep endpointslice pdb", *workloads, *others))
    loaded = len(cluster.actions)

    cluster.advance("1d")

    assert {action.kind for action in cluster.actions[loaded:].where("api.*")} == {"ControllerRevision"}


@pytest.mark.parametrize("kinds", ["no po pdb", "no rs po pdb"])
def test_a_budget_whose_workload_the_dump_lacks_still_allows_its_evictions(cluster, kinds):
    cluster.load(dump_of(kinds, make.deployment("web", 3), make.disruption_budget("web", max_unavailable=1)))
    cluster.settle()

    status = cluster.get("pdb", "web")["status"]
    assert (status["expectedPods"], status["disruptionsAllowed"]) == (3, 1)


@pytest.mark.parametrize(
    ("manifest", "stalled"),
    [
        (make.cron_job("a", "2 * * * *"), "CronJob default/a starts no Job"),
        (m.changed(make.job("a"), spec={"ttlSecondsAfterFinished": 120}), "Job default/a does not expire"),
        (m.changed(make.job("a", image="endless"), spec={"activeDeadlineSeconds": 120}), "reaches no deadline"),
        (
            m.changed(make.deployment("a", image="broken"), spec={"progressDeadlineSeconds": 120}),
            "no progress deadline",
        ),
    ],
)
def test_a_dump_from_the_future_warns_when_that_first_matters(cluster, recwarn, manifest, stalled):
    cluster.image("broken", pull_error=True)
    cluster.load(dump_of("no cj job deploy rs po", manifest))
    cluster.advance(119)
    assert list(recwarn) == []

    with pytest.warns(NotSimulatedWarning, match=f"{stalled} before 2026-03-01T12:30:00Z.*start="):
        cluster.advance(1)


def test_a_claim_template_without_a_name_is_reported_in_an_event(cluster):
    template = {"spec": m.claim("data")["spec"]}
    cluster.load(m.changed(make.stateful_set("db"), spec={"volumeClaimTemplates": [template]}))
    cluster.settle()

    (event,) = cluster.list("Event", fields="reason=FailedCreate")
    assert "create Claim -db-0" in event["message"]


def test_a_deployment_and_its_pods_without_the_replica_set_warn(cluster):
    cluster.load(dump_of("no deploy po", make.deployment("web", 2)))

    with pytest.warns(NotSimulatedWarning, match="default/web makes new pods beside the loaded ones"):
        cluster.settle()
