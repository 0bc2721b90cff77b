"""Compares our OpenAPI v3 documents with a real server's: every schema that we publish, and every operation."""

import time

import pytest

from harness import Cluster
from tests.api.helpers import definition
from tests.conformance.kind_requests import sender_for
from tests.real.draw_schema import document_paths, fetch
from tests.real.realkube import RealKube

ANY_RESOURCE = {"type": "object", "x-kubernetes-embedded-resource": True, "x-kubernetes-preserve-unknown-fields": True}
WIDGETS = definition(
    versions=("v1", "v2"),
    colour={"type": "string", "enum": ["red"], "default": "red", "nullable": True},
    port={"x-kubernetes-int-or-string": True},
    parts={"type": "array", "items": ANY_RESOURCE},
)


@pytest.fixture(scope="module")
def documents():
    """Pairs of the real document and ours."""
    with RealKube() as kube, Cluster() as cluster:
        cluster.apply(WIDGETS)
        assert kube.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", WIDGETS)[0] == 201
        send = sender_for(cluster)
        names = send("GET", "/openapi/v3")[1]["paths"].keys()
        deadline = time.monotonic() + 30
        while missing := names - document_paths(kube).keys():
            assert time.monotonic() < deadline, missing
            time.sleep(0.2)
        return [(fetch(kube, f"/openapi/v3/{name}"), send("GET", f"/openapi/v3/{name}")[1]) for name in names]


def facts(schema):
    """Without what "Limits" in docs/clients.md says that we leave out."""
    left_out = ("description", "x-kubernetes-unions", "x-kubernetes-group-version-kind")
    kept = {key: value for key, value in schema.items() if key not in left_out and (key != "default" or value)}
    if "properties" in kept:
        kept["properties"] = {name: facts(child) for name, child in kept["properties"].items()}
    for key in {"items", "additionalProperties"} & kept.keys():
        kept[key] = facts(kept[key])
    if "enum" in kept.get("additionalProperties", ()):
        del kept["additionalProperties"]["enum"]
    return {"allOf": [kept]} if "$ref" in kept else kept


def test_schemas_state_the_same_facts(documents):
    for real, ours in documents:
        for name, schema in ours["components"]["schemas"].items():
            assert facts(schema) == facts(real["components"]["schemas"][name]), name


def test_operations_have_the_same_names_and_kinds(documents):
    for real, ours in documents:
        for path, item in ours["paths"].items():
            for method in item.keys() - {"parameters"}:
                for key in ("operationId", "x-kubernetes-action", "x-kubernetes-group-version-kind"):
                    assert item[method][key] == real["paths"][path][method][key], (method, path)
