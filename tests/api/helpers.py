import pytest

only_the_api = pytest.mark.cluster(scheduler=False, controllers=False, agents=False)

CORE = "/api/v1/namespaces/default"
APPS = "/apis/apps/v1/namespaces/default"


def definition(plural="widgets", kind="Widget", versions=("v1",), **spec_properties):
    spec = {"type": "object", "properties": {"size": {"type": "integer"}, **spec_properties}}
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    served = [{"name": name, "served": True, "storage": name == versions[0], "schema": schema} for name in versions]
    names = {"plural": plural, "kind": kind}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": names, "versions": served},
    }


def widget(name, version="v1", **metadata):
    head = {"apiVersion": f"example.com/{version}", "kind": "Widget"}
    return {**head, "metadata": {"name": name, **metadata}, "spec": {"size": 1}}


def names(objects):
    return [obj["metadata"]["name"] for obj in objects]


def conditions(obj):
    return {condition["type"]: condition["reason"] for condition in obj["status"]["conditions"]}
