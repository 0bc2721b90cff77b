"""`managedFields` and patches, beyond what the recorded answers cover."""

import copy
import json
import pickle

import pytest
import yaml

from harness import ApiError, make
from tests.api.helpers import APPS, CORE, definition, only_the_api, widget

pytestmark = only_the_api

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
MAP = f"{CORE}/configmaps/a"


def owners(obj):
    return {entry["manager"]: entry["fieldsV1"] for entry in obj["metadata"].get("managedFields", ())}


def applied_from_the_client(http, data):
    manifest = make.config_map("a", data)
    manifest["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(manifest)}
    http("create", f"{CORE}/configmaps", manifest, fieldManager="kubectl-client-side-apply")


def test_kubectl_takes_over_what_it_applied_from_the_client(http):
    applied_from_the_client(http, {"k": "1"})
    with pytest.raises(ApiError, match=r'conflict with "kubectl-client-side-apply" using v1: \.data\.k'):
        http("apply", MAP, make.config_map("a", {"k": "2"}), fieldManager="other")

    applied = http("apply", MAP, make.config_map("a", {"k": "2"}), fieldManager="kubectl")

    assert json.loads(applied["metadata"]["annotations"][LAST_APPLIED])["data"] == applied["data"] == {"k": "2"}


def test_kubectl_does_not_take_over_what_was_changed_since(http):
    applied_from_the_client(http, {"k": "1"})
    http("merge", MAP, {"data": {"k": "edited"}})
    with pytest.raises(ApiError, match='conflict with "tool"'):
        http("apply", MAP, make.config_map("a", {"k": "2"}), fieldManager="kubectl")


def test_what_had_no_owner_conflicts_with_the_first_apply(cluster, http):
    cluster.load(make.config_map("a", {"k": "1"}))
    assert owners(http("merge", MAP, {"data": {"k": "2"}})) == {}
    with pytest.raises(ApiError, match='conflict with "before-first-apply"'):
        http("apply", MAP, make.config_map("a", {"k": "3"}), fieldManager="one")


def test_the_oldest_updaters_are_folded_into_one(cluster, http):
    cluster.apply(make.config_map("a", {"first": ""}))
    for number in range(11):
        cluster.advance(1)
        patched = http("merge", MAP, {"data": {f"k{number}": ""}}, fieldManager=f"m{number}")

    assert list(owners(patched)) == ["ancient-changes", *(f"m{number}" for number in range(2, 11))]
    assert set(owners(patched)["ancient-changes"]["f:data"]) == {".", "f:first", "f:k0", "f:k1"}


def test_an_apply_that_changes_nothing_after_defaulting_is_no_write_however_late(cluster, http):
    web = make.deployment("web", cpu="0.5")
    first = http("apply", f"{APPS}/deployments/web", web, fieldManager="one")
    cluster.advance(60)
    assert http("apply", f"{APPS}/deployments/web", web, fieldManager="one") == first


def test_pods_of_one_template_share_their_owners(api):
    one, other = (api.create(make.pod(name)) for name in "ab")
    assert one["metadata"]["managedFields"] is other["metadata"]["managedFields"]


@pytest.mark.parametrize(
    "round_trip",
    [copy.deepcopy, lambda obj: pickle.loads(pickle.dumps(obj)), lambda obj: yaml.safe_load(yaml.dump(obj))],
)
def test_owners_are_plain_data_to_a_user(cluster, round_trip):
    (pod,) = cluster.apply(make.pod("a"))
    assert round_trip(pod) == pod


def test_a_json_patch_cannot_grow_an_object_without_end(cluster, http):
    cluster.apply(definition(free={"x-kubernetes-preserve-unknown-fields": True}), widget("a"))
    path = "/apis/example.com/v1/namespaces/default/widgets/a"
    start = {"op": "add", "path": "/spec/free", "value": {"a": ["x" * 100]}}

    with pytest.raises(ApiError, match="422"):
        http("json", path, [start, *[{"op": "copy", "from": "/spec/free/a", "path": "/spec/free/a/-"}] * 40])
    with pytest.raises(ApiError, match=r"400 .* nested more than"):
        http("json", path, [start, *[{"op": "copy", "from": "/spec/free", "path": "/spec/free/a"}] * 150])


def test_an_owner_reference_that_is_given_twice_is_kept_once(http):
    reference = {"apiVersion": "v1", "kind": "Secret", "name": "a", "uid": "u"}
    created = http("create", f"{CORE}/configmaps", {"metadata": {"name": "a", "ownerReferences": [reference] * 2}})
    assert created["metadata"]["ownerReferences"] == [reference]
    assert http.warnings[0].endswith("duplicate UID(s) observed: u")
