"""Each client inside a program: a watch that waits on the clock, and a Lease that is written on a whole second."""

import os
import time
from datetime import UTC, datetime

import pytest
import requests

from harness import make


def kr8s_waiter():
    import kr8s

    pod = kr8s.objects.Pod.get("slow")
    pod.wait("condition=Ready")
    return pod.status.phase


def lightkube_waiter():
    import lightkube
    from lightkube.resources.core_v1 import Pod

    return lightkube.Client().wait(Pod, "slow", for_conditions=["Ready"]).status.phase


def pykube_waiter():
    import pykube

    events = pykube.Pod.objects(pykube.HTTPClient(pykube.KubeConfig.from_env(), timeout=3600)).watch()
    return next(event.object.obj["status"]["phase"] for event in events if event.object.ready)


@pytest.mark.parametrize("waiter", [kr8s_waiter, lightkube_waiter, pykube_waiter])
def test_two_copies_wait_for_a_pod(cluster, waiter):
    cluster.image("*", starts_in="2m")
    cluster.apply(make.node("a"), make.pod("slow"))
    doomed, survivor = cluster.start(waiter), cluster.start(waiter)
    cluster.advance("1m")
    assert doomed.actions.where("api.watch")

    doomed.kill()
    cluster.run_until(lambda: not survivor.is_running)

    assert (survivor.result, cluster.now.minute) == ("Running", 2)


def lease_by_lightkube():
    import lightkube
    from lightkube.models.coordination_v1 import LeaseSpec
    from lightkube.models.meta_v1 import ObjectMeta
    from lightkube.resources.coordination_v1 import Lease

    lightkube.Client().create(Lease(metadata=ObjectMeta(name="a"), spec=LeaseSpec(renewTime=datetime.now(UTC))))


def lease_by_hand(text):
    body = {"metadata": {"name": "a"}, "spec": {"renewTime": text}}
    url = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}/apis/coordination.k8s.io/v1/namespaces/default/leases"
    return requests.post(url, json=body).status_code


@pytest.mark.parametrize("write", [lease_by_lightkube, lambda: lease_by_hand(datetime.now(UTC).isoformat())])
def test_a_lease_is_taken_on_a_whole_second(cluster, write):
    cluster.start(write)
    cluster.settle()
    assert cluster.get("Lease", "a")["spec"]["renewTime"] == "2025-01-01T00:00:00.000000Z"


def test_but_not_from_a_format_that_never_has_a_fraction(cluster):
    program = cluster.start(lambda: lease_by_hand(time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())))
    cluster.settle()
    assert program.result == 400
