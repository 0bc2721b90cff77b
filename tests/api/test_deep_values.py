import pytest
from kubernetes import client

from harness import ManifestError, make

DEFINITION = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: trees.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: trees, kind: Tree}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def nested(levels):
    value = {"leaf": 1}
    for _ in range(levels - 1):
        value = {"a": value}
    return value


def cyclic():
    value = {"both": []}
    value["both"] += [value, value]
    return value


def tree(name, spec):
    return {"apiVersion": "example.com/v1", "kind": "Tree", "metadata": {"name": name}, "spec": spec}


def stand_in(cluster, api, value):
    cluster.react("api.create", lambda action: tree("b", value))
    api.acting_as("mine").create(tree("b", {}))


WAYS_IN = {
    "apply": lambda cluster, api, value: cluster.apply(tree("b", value)),
    "load": lambda cluster, api, value: cluster.load(tree("b", value)),
    "patch": lambda cluster, api, value: cluster.patch("Tree", "a", {"spec": value}),
    "Api.create": lambda cluster, api, value: api.create(tree("b", value)),
    "Api.update": lambda cluster, api, value: api.update({**api.get("Tree", "a"), "spec": value}),
    "Api.patch": lambda cluster, api, value: api.patch(api.get("Tree", "a"), {"spec": value}),
    "Api.set_status": lambda cluster, api, value: api.set_status(api.get("Tree", "a"), value),
    "stand-in": stand_in,
}


@pytest.mark.parametrize("value", [lambda: nested(5000), cyclic], ids=["deep", "cyclic"])
@pytest.mark.parametrize("way", WAYS_IN)
def test_a_deep_or_cyclic_value_is_refused_and_changes_nothing(cluster, api, way, value):
    _, before = cluster.apply(DEFINITION, tree("a", {}))
    with pytest.raises(ManifestError, match="nested more than 100 levels deep, or contains itself"):
        WAYS_IN[way](cluster, api, value())
    assert cluster.list("Tree") == [before]


def test_a_list_of_sources_that_contains_itself_is_refused(cluster):
    sources = [make.pod("a")]
    sources.append(sources)
    listing = {"kind": "List", "items": []}
    listing["items"].append(listing)
    for source in (sources, listing):
        with pytest.raises(ManifestError, match="contains itself"):
            cluster.apply(source)


def test_the_limit_is_the_same_for_the_test_and_for_clients(cluster):
    cluster.apply(DEFINITION, tree("a", nested(99)))
    client.CustomObjectsApi().create_namespaced_custom_object(
        "example.com", "v1", "default", "trees", tree("b", nested(99))
    )
    assert [each["spec"] for each in cluster.list("Tree")] == [nested(99)] * 2
    with pytest.raises(ManifestError, match="100 levels"):
        cluster.apply(tree("c", nested(100)))
