"""To Python, `True == 1`. To a server, a write that puts one in the other's place is a change."""

import pytest
from kubernetes import client

from harness import ApiError
from tests.api.helpers import definition, only_the_api, widget

pytestmark = only_the_api

ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
ADDRESS = ("example.com", "v1", "default", "widgets", "a")


def by_apply(cluster, spec):
    cluster.apply(widget("a") | {"spec": spec})


def by_patch(cluster, spec):
    cluster.patch("Widget", "a", {"spec": spec})


def by_update(cluster, spec):
    body = cluster.get("Widget", "a").to_dict() | {"spec": spec}
    client.CustomObjectsApi().replace_namespaced_custom_object(*ADDRESS, body)


def by_server_side_apply(cluster, spec):
    api = client.CustomObjectsApi()
    api.api_client.set_default_header("Content-Type", "application/apply-patch+yaml")
    api.patch_namespaced_custom_object(*ADDRESS, widget("a") | {"spec": spec}, field_manager="other", force=True)


each_way = pytest.mark.parametrize("write", [by_apply, by_patch, by_update, by_server_side_apply])


@each_way
@pytest.mark.parametrize(("before", "after"), [(1, True), ({"on": [False]}, {"on": [0]})])
def test_a_free_form_value_changes(cluster, write, before, after):
    cluster.apply(definition(extra=ANYTHING), widget("a") | {"spec": {"extra": before}})
    write(cluster, {"extra": after})
    stored = cluster.get("Widget", "a")
    assert repr(stored["spec"]["extra"]) == repr(after)
    assert stored["metadata"]["generation"] == 2


@each_way
def test_true_is_no_integer_even_where_one_was(cluster, write):
    cluster.apply(definition(), widget("a"))
    with pytest.raises((ApiError, client.ApiException), match=r"must be of type integer|expected numeric"):
        write(cluster, {"size": True})


def test_a_default_changes(cluster):
    cluster.apply(definition(extra=ANYTHING | {"default": 1}))
    cluster.apply(definition(extra=ANYTHING | {"default": True}))
    assert cluster.apply(widget("a"))[0]["spec"]["extra"] is True


def test_a_changed_default_is_checked(cluster):
    cluster.apply(definition(count={"type": "integer", "default": 1}))
    with pytest.raises(ApiError, match="must be of type integer"):
        cluster.apply(definition(count={"type": "integer", "default": True}))


def test_the_data_of_a_revision_is_immutable(cluster):
    revision = {"kind": "ControllerRevision", "metadata": {"name": "a"}, "revision": 1}
    cluster.apply(revision | {"data": {"on": 1}})
    with pytest.raises(ApiError, match="field is immutable"):
        cluster.apply(revision | {"data": {"on": True}})
