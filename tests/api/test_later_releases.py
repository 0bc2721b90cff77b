"""What users of Kubernetes 1.35 to 1.37 meet."""

import pytest

from harness import NotSimulatedWarning, make

pytestmark = pytest.mark.filterwarnings("error::harness.NotSimulatedWarning")


def dumped(obj):
    obj["metadata"] |= {"uid": f"uid-{obj['kind']}", "resourceVersion": "5"}
    return obj


def test_what_their_components_report_loads_quietly(cluster):
    node, pod = make.node("a"), make.pod("web", cpu="1", node="a")
    node["status"]["declaredFeatures"] = ["RestartAllContainersOnContainerExits"]
    pod["status"] = {"phase": "Running", "resources": {}, "allocatedResources": {"cpu": "1"}}

    cluster.load(dumped(node), dumped(pod))

    assert "declaredFeatures" not in cluster.get("Node", "a")["status"]


def test_an_unknown_field_of_a_spec_still_warns(cluster):
    with pytest.warns(NotSimulatedWarning, match="spec.workloadRef"):
        cluster.load(dumped(make.pod("web", spec={"workloadRef": {"name": "gang"}})))


@pytest.mark.parametrize("verb", ["apply", "load"])
@pytest.mark.parametrize(
    ("spec", "container", "field"),
    [
        ({"volumes": [{"name": "data", "image": {"reference": "data:1"}}]}, {}, "an image volume"),
        ({"hostnameOverride": "other"}, {}, "hostnameOverride"),
        ({}, {"restartPolicy": "OnFailure"}, "a container's restartPolicy"),
    ],
)
def test_dropping_a_field_that_they_honour_warns(cluster, verb, spec, container, field):
    pod = make.pod("web", spec=spec)
    pod["spec"]["containers"][0] |= container

    with pytest.warns(NotSimulatedWarning, match=f'Pod "web" has {field}, which later releases'):
        getattr(cluster, verb)(pod)


def test_so_does_one_in_a_template(cluster):
    with pytest.warns(NotSimulatedWarning, match='Deployment "web" has hostnameOverride'):
        cluster.apply(make.deployment("web", spec={"hostnameOverride": "other"}))


def test_their_default_for_a_stateful_set_is_how_ours_behaves(cluster):
    def rolling(most):
        database = make.stateful_set("db")
        database["spec"]["updateStrategy"] = {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": most}}
        return database

    cluster.apply(rolling(1))
    with pytest.warns(NotSimulatedWarning, match="maxUnavailable"):
        cluster.apply(rolling(2))
