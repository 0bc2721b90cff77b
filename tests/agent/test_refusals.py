"""Pods that the API accepts and a kubelet does not run, and how a kubelet words an ending."""

import pytest

from harness import make
from tests.agent.helpers import container, events, first, is_ready, run, state, status


@pytest.mark.parametrize(
    "image", ["web:", ":1.2", "Web", "registry.test//web", "web:<no value>", "${IMAGE}", "web:a/b"]
)
def test_a_malformed_image_is_never_pulled_until_it_is_corrected(cluster, image):
    run(cluster, containers=[container("main", image=image)])
    assert state(first(cluster)) == "InvalidImageName"

    cluster.patch(
        "Pod", "web", {"spec": {"containers": [{**cluster.get("Pod", "web")["spec"]["containers"][0], "image": "web"}]}}
    )
    cluster.settle()
    assert is_ready(cluster)


@pytest.mark.parametrize("image", ["localhost:5000/a/b_c--d:V1.2_x", "Host.test/web", f"web:1@sha256:{'0' * 64}"])
def test_an_unusual_image_runs(cluster, image):
    run(cluster, containers=[container("main", image=image)])

    assert is_ready(cluster)


@pytest.mark.parametrize(
    ("image", "meant"), [("web:2", "web:*"), ("host.test/web", "*/web"), ("host.test/team/web:2", "*/web:*")]
)
def test_a_glob_that_misses_only_the_tag_or_the_registry_is_pointed_out(cluster, image, meant):
    cluster.image("web", exit_code=1)

    with pytest.warns(UserWarning, match="must cover the whole image") as caught:
        run(cluster, containers=[container("main", image=image)])
    assert str(caught[0].message).endswith(f'did you mean "{meant}"?')


def test_a_container_that_must_not_be_root_is_not_started_as_root(cluster):
    containers = [container("a", securityContext={"runAsUser": 0}), container("b")]
    run(cluster, containers=containers, securityContext={"runAsNonRoot": True, "runAsUser": 1000})

    assert [state(it) for it in status(cluster)["containerStatuses"]] == ["CreateContainerConfigError", "running"]


def test_a_pod_for_another_operating_system_is_refused(cluster):
    cluster.apply(make.pod("web", spec={"os": {"name": "windows"}}), make.pod("fit", spec={"os": {"name": "linux"}}))
    cluster.settle()

    assert (status(cluster)["reason"], is_ready(cluster, "fit")) == ("PodOSNotSupported", True)


def test_a_post_start_sleep_delays_the_start(cluster):
    run(cluster, containers=[container("main", lifecycle={"postStart": {"sleep": {"seconds": 5}}})])
    cluster.advance(4)
    assert state(first(cluster)) == "ContainerCreating"

    cluster.advance(1)
    assert is_ready(cluster)


def test_the_end_of_the_log_can_be_the_termination_message(cluster):
    cluster.image("task", runs_for=5, exit_code=2, logs=["no such table", (9, "never written")])
    run(
        cluster, containers=[container("task", terminationMessagePolicy="FallbackToLogsOnError")], restartPolicy="Never"
    )
    cluster.advance(5)

    assert first(cluster)["state"]["terminated"]["message"] == "no such table\n"


def test_a_container_that_never_ran_ends_with_its_pod(cluster):
    cluster.image("web", pull_error=True)
    run(cluster, activeDeadlineSeconds=5)
    cluster.advance(5)

    assert (status(cluster)["phase"], state(first(cluster))) == ("Failed", "ContainerStatusUnknown")


def test_a_pod_may_be_named_with_its_namespace(cluster):
    cluster.apply(make.pod("dns", namespace="kube-system"))
    cluster.settle()
    cluster.pod("kube-system/dns").crash()
    cluster.settle()

    assert cluster.get("Pod", "dns", "kube-system")["status"]["containerStatuses"][0]["restartCount"] == 1


def test_a_sidecars_host_port_is_taken(cluster):
    proxy = container("proxy", restartPolicy="Always", ports=[{"containerPort": 80, "hostPort": 80}])
    run(cluster, "first", initContainers=[proxy])
    run(cluster, "second", initContainers=[proxy])

    assert is_ready(cluster, "first")
    assert status(cluster, "second")["reason"] == "NodePorts"


def test_a_critical_pod_displaces_the_least_that_it_must(cluster):
    guaranteed = {"limits": {"cpu": "12", "memory": "1Gi"}}
    run(cluster, "guaranteed", containers=[container("main", resources=guaranteed)])
    cluster.apply(make.pod("small", cpu=8, node="node-0"), make.pod("big", cpu=12, node="node-0"))
    cluster.settle()
    cluster.apply(make.pod("web", cpu=6, node="node-0", priority_class="system-node-critical"))
    cluster.settle()

    reasons = {pod.name: pod["status"].get("reason") for pod in cluster.list("Pod")}
    assert reasons == {"guaranteed": None, "big": None, "small": "Preempting", "web": None}
    assert is_ready(cluster)


def test_a_critical_pod_that_could_never_fit_displaces_nobody(cluster):
    run(cluster, "other")
    cluster.apply(make.pod("web", cpu=100, node="node-0", priority_class="system-node-critical"))
    cluster.settle()

    assert (status(cluster)["reason"], is_ready(cluster, "other")) == ("UnexpectedAdmissionError", True)


def test_an_image_is_pulled_once_for_each_node_unless_the_policy_is_always(cluster):
    for name, image in [("first", "app:1"), ("second", "app:1"), ("third", "app"), ("fourth", "app")]:
        run(cluster, name, containers=[{"name": "main", "image": image}])

    pulled = [name for name in ("first", "second", "third", "fourth") if "Pulling" in events(cluster, name)]
    assert pulled == ["first", "third", "fourth"]
