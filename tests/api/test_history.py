"""Paged lists and watches that resume, within the history that is kept."""

from random import Random

import pytest

from harness import ApiError, make
from harness.api import store
from tests.api.helpers import CORE, names, only_the_api

pytestmark = only_the_api

MAPS = f"{CORE}/configmaps"


@pytest.fixture
def short_history(monkeypatch):
    monkeypatch.setattr(store, "HISTORY_LENGTH", 5)


def version_of(obj):
    return obj["metadata"]["resourceVersion"]


def change_something(cluster, rng):
    name = f"map-{rng.randrange(12)}"
    if name in names(cluster.list("ConfigMap")) and rng.random() < 0.3:
        cluster.delete("ConfigMap", name)
    else:
        manifest = make.config_map(name, {"k": str(rng.random())})
        manifest["metadata"]["labels"] = {"shown": rng.choice(["yes", "no"])}
        cluster.apply(manifest)


@pytest.mark.parametrize("seed", range(3))
def test_pages_and_a_watch_from_their_version_add_up_to_the_present(cluster, http, seed):
    rng, seen, query = Random(seed), {}, {"labelSelector": "shown=yes", "limit": 2}
    for _ in range(30):
        change_something(cluster, rng)
    at_first = {obj.name: version_of(obj) for obj in cluster.list("ConfigMap", labels="shown=yes")}

    while query.get("continue") != "":
        page = http("get", MAPS, **query)
        seen |= {item["metadata"]["name"]: version_of(item) for item in page["items"]}
        query["continue"] = page["metadata"].get("continue", "")
        for _ in range(10):
            change_something(cluster, rng)
    exact = http("get", MAPS, labelSelector="shown=yes", resourceVersion=version_of(page), resourceVersionMatch="Exact")
    assert seen == at_first == {item["metadata"]["name"]: version_of(item) for item in exact["items"]}

    for type_, obj in http.replay(MAPS, labelSelector="shown=yes", resourceVersion=version_of(page)):
        assert (seen.pop(obj["metadata"]["name"], None) is None) == (type_ == "ADDED")
        if type_ != "DELETED":
            seen[obj["metadata"]["name"]] = version_of(obj)
    assert seen == {obj.name: version_of(obj) for obj in cluster.list("ConfigMap", labels="shown=yes")}


def test_a_watch_from_before_the_history_gets_410(short_history, cluster, http):
    stored = cluster.apply(make.config_map(f"map-{number}") for number in range(8))

    ((type_, status),) = http.replay(MAPS, resourceVersion=version_of(stored[0]))

    assert (type_, status["code"], status["reason"]) == ("ERROR", 410, "Expired")
    assert len(http.replay(MAPS, resourceVersion=version_of(stored[4]))) == 3


def test_an_expired_token_is_replaced_by_one_that_reads_the_rest_from_the_present(cluster, http):
    cluster.apply(make.config_map(name) for name in "abc")
    token = http("get", MAPS, limit=1)["metadata"]["continue"]
    cluster.delete("ConfigMap", "b")
    cluster.expire_watches()

    with pytest.raises(ApiError, match="410") as refusal:
        http("get", MAPS, **{"continue": token})

    assert names(http("get", MAPS, **refusal.value.status["metadata"])["items"]) == ["c"]


def test_a_list_from_the_future_times_out(http):
    with pytest.raises(ApiError, match=r"504 .* Too large resource version"):
        http("get", MAPS, resourceVersion=10**6)


def test_namespaces_are_listed_in_the_real_servers_order(cluster, http):
    cluster.apply([make.namespace(name), make.config_map(name, namespace=name)] for name in ("a", "a-b"))
    first = http("get", "/api/v1/configmaps", limit=1)
    second = http("get", "/api/v1/configmaps", **{"continue": first["metadata"]["continue"]})
    assert names(first["items"] + second["items"]) == ["a-b", "a"]


def test_an_unset_field_is_selected_by_its_zero_value(cluster):
    cluster.apply(make.nodes(2))
    cluster.patch("Node", "node-1", {"spec": {"unschedulable": True}})
    assert names(cluster.list("Node", fields="spec.unschedulable=false")) == ["node-0"]


def test_old_changes_are_forgotten_but_for_the_latest(cluster, http):
    stored = cluster.apply(make.config_map(f"map-{number}") for number in range(150))
    cluster.advance("1h")
    assert len(http.replay(MAPS, resourceVersion=version_of(stored[0]))) == 149

    cluster.advance("1h")

    assert http.replay(MAPS, resourceVersion=version_of(stored[0]))[0][0] == "ERROR"
    assert len(http.replay(MAPS, resourceVersion=version_of(stored[49]))) == 100
