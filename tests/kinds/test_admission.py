import pytest

from harness import ApiError, NotSimulatedWarning
from tests.kinds.manifests import manifest, pod

CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def priority_class(name, value, **fields):
    return manifest("PriorityClass", name, "scheduling.k8s.io/v1", value=value, **fields)


def storage_class(name, **fields):
    metadata = {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    return manifest("StorageClass", name, "storage.k8s.io/v1", metadata, provisioner="example.com/disk", **fields)


def test_equal_pods_get_the_default_priority_of_their_moment(server):
    (early,) = server.apply(pod("early"))
    server.apply(priority_class("usual", 7, globalDefault=True))
    (late,) = server.apply(pod("late"))
    assert early["spec"]["priority"] == 0
    assert (late["spec"]["priority"], late["spec"]["priorityClassName"]) == (7, "usual")


def test_only_one_priority_class_is_the_default(server):
    server.apply(priority_class("one", 1, globalDefault=True))
    with pytest.raises(ApiError, match="PriorityClass one is already marked as default"):
        server.apply(priority_class("two", 2, globalDefault=True))


def test_the_newest_default_storage_class_wins(server):
    server.apply(storage_class("a-old"))
    server.advance(1)
    server.apply(storage_class("b-new"))
    (claim,) = server.apply(manifest("PersistentVolumeClaim", spec=CLAIM))
    assert claim["spec"]["storageClassName"] == "b-new"


@pytest.mark.parametrize("is_expandable", [True, False])
def test_a_bound_claim_grows_only_if_its_class_allows_it(server, is_expandable):
    server.apply(
        storage_class("disk", allowVolumeExpansion=is_expandable), manifest("PersistentVolumeClaim", spec=CLAIM)
    )
    server.patch("pvc", "a", {"status": {"phase": "Bound"}})
    growth = {"spec": {"resources": {"requests": {"storage": "2Gi"}}}}
    if is_expandable:
        assert server.patch("pvc", "a", growth)["spec"]["resources"]["requests"]["storage"] == "2Gi"
    else:
        with pytest.raises(ApiError, match="must support resize"):
            server.patch("pvc", "a", growth)


def test_an_ingress_gets_the_default_class(server):
    default = {"annotations": {"ingressclass.kubernetes.io/is-default-class": "true"}}
    server.apply(
        manifest("IngressClass", "edge", "networking.k8s.io/v1", default, spec={"controller": "example.com/edge"})
    )
    backend = {"service": {"name": "web", "port": {"number": 80}}}
    (ingress,) = server.apply(manifest("Ingress", "a", "networking.k8s.io/v1", spec={"defaultBackend": backend}))
    assert ingress["spec"]["ingressClassName"] == "edge"


def test_a_limit_range_says_which_bound_a_pod_breaks(server):
    server.apply(manifest("LimitRange", spec={"limits": [{"type": "Container", "max": {"cpu": "1"}}]}))
    with pytest.raises(ApiError, match="maximum cpu usage per Container is 1, but limit is 2") as error:
        server.apply(pod(container={"resources": {"limits": {"cpu": "2"}}}))
    assert error.value.code == 403


METRICS = {
    "group": "metrics.k8s.io",
    "version": "v1",
    "groupPriorityMinimum": 1,
    "versionPriority": 1,
    "service": {"namespace": "a", "name": "a"},
}


@pytest.mark.parametrize(
    ("stored", "limit"),
    [
        (manifest("APIService", "v1.metrics.k8s.io", "apiregistration.k8s.io/v1", spec=METRICS), "not passed on"),
    ],
)
def test_what_is_stored_but_not_enforced_warns(server, stored, limit):
    with pytest.warns(NotSimulatedWarning, match=limit):
        server.apply(stored)
    assert server.get(stored["kind"], stored["metadata"]["name"])
