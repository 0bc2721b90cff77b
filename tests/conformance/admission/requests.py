"""The requests and manifests that all families build on."""


def request(method, path, body=None, **more):
    return {"method": method, "path": path, "body": body, **more}


def obj(api_version, kind, name, **rest):
    return {"apiVersion": api_version, "kind": kind, **rest, "metadata": {"name": name, **rest.get("metadata", {})}}


def namespace(name, labels=None):
    return request(
        "POST",
        "/api/v1/namespaces",
        obj("v1", "Namespace", name, metadata={"labels": {"case": name, **(labels or {})}}),
    )


def plain_pod():
    return {"containers": [{"name": "web", "image": "example.test/web:1"}]}


def deployment(spec, replicas=0, labels=None):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": spec}
    return obj(
        "apps/v1",
        "Deployment",
        "web",
        metadata={"labels": labels or {}},
        spec={"replicas": replicas, "selector": {"matchLabels": {"app": "web"}}, "template": template},
    )
