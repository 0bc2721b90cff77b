"""Manifests that the tests of kinds share."""


def manifest(kind, name="a", api_version="v1", metadata=None, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields}


def pod(name="a", labels=None, container=None, **spec):
    containers = [{"name": "main", "image": "web:1", **(container or {})}]
    return manifest("Pod", name, metadata={"labels": labels}, spec={"containers": containers, **spec})


def service(name="a", **spec):
    return manifest("Service", name, spec={"selector": {"app": "web"}, "ports": [{"port": 80}], **spec})


def definition(**properties):
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "properties": properties}}
    spec = {"group": "example.com", "scope": "Namespaced", "names": {"plural": "widgets", "kind": "Widget"}}
    return manifest(
        "CustomResourceDefinition",
        "widgets.example.com",
        "apiextensions.k8s.io/v1",
        spec={**spec, "versions": [version]},
    )


def widget(name="a", **fields):
    return manifest("Widget", name, "example.com/v1", **fields)
