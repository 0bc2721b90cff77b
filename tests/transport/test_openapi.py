"""The OpenAPI v3 documents, read as a tool would. `tests/real/test_openapi.py` compares them with a real server's."""

import re

import jsonschema
import pytest

from harness import Cluster, make
from tests.api.helpers import definition
from tests.conformance.kind_requests import sender_for

APPS = "/openapi/v3/apis/apps/v1"
WIDGETS = "/openapi/v3/apis/example.com/v1"


@pytest.fixture
def send(cluster):
    return sender_for(cluster)


def validator(document, name):
    return jsonschema.Draft4Validator({"$ref": f"#/components/schemas/{name}", "components": document["components"]})


def test_every_served_group_has_a_document_that_stands_alone(send):
    groups = send("GET", "/apis")[1]["groups"]
    index = send("GET", "/openapi/v3")[1]["paths"]

    groups = [group for group in groups if group["name"] != "metrics.k8s.io"]  # No client can write to it.
    assert set(index) == {"api/v1"} | {f"apis/{each['groupVersion']}" for group in groups for each in group["versions"]}
    for entry in index.values():
        document = send("GET", entry["serverRelativeURL"])[1]
        referred_to = set(re.findall(r"#/components/schemas/([\w.-]+)", str(document)))
        assert referred_to == document["components"]["schemas"].keys()


def test_a_field_has_its_type_and_how_it_is_merged(send):
    schemas = send("GET", APPS)[1]["components"]["schemas"]

    assert schemas["io.k8s.api.apps.v1.DeploymentSpec"]["required"] == ["selector", "template"]
    assert schemas["io.k8s.api.core.v1.ContainerPort"]["properties"]["protocol"] == {
        "type": "string",
        "default": "TCP",
        "enum": ["SCTP", "TCP", "UDP"],
    }
    assert schemas["io.k8s.api.core.v1.PodSpec"]["properties"]["volumes"] == {
        "type": "array",
        "items": {"allOf": [{"$ref": "#/components/schemas/io.k8s.api.core.v1.Volume"}], "default": {}},
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["name"],
        "x-kubernetes-patch-strategy": "merge,retainKeys",
        "x-kubernetes-patch-merge-key": "name",
    }


def test_a_validator_takes_what_is_stored_and_finds_a_wrong_type(cluster, send):
    deployments = validator(send("GET", APPS)[1], "io.k8s.api.apps.v1.Deployment")
    stored = cluster.apply(make.deployment("web", cpu=1))[0].to_dict()

    deployments.validate(stored)
    stored["spec"]["replicas"] = "three"
    assert [error.json_path for error in deployments.iter_errors(stored)] == ["$.spec.replicas"]


def test_a_custom_resource_has_its_own_schema_and_follows_its_definition(cluster, send):
    def fields():
        widget = send("GET", WIDGETS)[1]["components"]["schemas"]["com.example.v1.Widget"]
        assert widget["x-kubernetes-group-version-kind"] == [
            {"group": "example.com", "kind": "Widget", "version": "v1"}
        ]
        return widget["properties"]["spec"]["properties"]

    cluster.apply(definition())
    assert list(fields()) == ["size"]

    cluster.apply(definition(colour={"type": "string", "description": "As painted."}))
    assert fields()["colour"] == {"type": "string", "description": "As painted."}
    with Cluster() as other:
        assert sender_for(other)("GET", WIDGETS)[0] == 404

    cluster.delete("CustomResourceDefinition", "widgets.example.com")
    assert send("GET", WIDGETS)[0] == 404
    assert "apis/example.com/v1" not in send("GET", "/openapi/v3")[1]["paths"]


def test_only_built_in_kinds_offer_strategic_merge(cluster, send):
    def patch_types(url, path):
        return send("GET", url)[1]["paths"][path]["patch"]["requestBody"]["content"].keys()

    cluster.apply(definition())
    built_in = patch_types(APPS, "/apis/apps/v1/namespaces/{namespace}/deployments/{name}")
    custom = patch_types(WIDGETS, "/apis/example.com/v1/namespaces/{namespace}/widgets/{name}")

    assert built_in - custom == {"application/strategic-merge-patch+json"}


def test_what_is_not_on_offer_is_refused(https):
    protobuf = {"Accept": "application/com.github.proto-openapi.spec.v3@v1.0+protobuf"}

    assert https.request("GET", APPS, None, protobuf).code == 406
    assert https.request("DELETE", APPS).code == 405
    assert https.request("GET", "/openapi/v3/apis/apps/v9").code == 404
    assert https.request("GET", "/openapi/v2").code == 501
