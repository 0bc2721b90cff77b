"""What holds for every call, whether the test, a component or a client makes it."""

import json

import pytest

from harness import ApiError, ApiWarning, make
from harness.api import ADMINISTRATOR, User
from harness.transport.rest.handler import Handler
from harness.transport.rest.messages import Request

EVERY_OPERATION = ("CREATE", "UPDATE", "DELETE", "CONNECT")
ALICE = User("alice", ("system:masters",))
PODS = "/api/v1/namespaces/default/pods"


def send(api, method, target, body=None, user=None):
    request = Request.of(method, target, {}, body and json.dumps(body), user=user)
    return Handler(api.acting_as("client"), auto_settle=False).handle(request)


def refuse(_):
    raise ApiError(403, "not today")


def noted(api, path):
    seen = []
    api.admit_as(
        "Spy",
        path,
        lambda write: seen.append((write.operation, write.kind.resource, write.subresource, write.user.name)),
        mutating=False,
        operations=EVERY_OPERATION,
    )
    return seen


def test_admission_sees_every_operation_and_its_user(cluster, api):
    seen = noted(api, "pods/*")
    alice = api.acting_as("mine", user=ALICE)
    first, second = (alice.create(make.pod(name, namespace="default")) for name in "ab")
    alice.patch(first, {"metadata": {"labels": {"a": "b"}}})
    alice.bind(first, "node-0")
    send(api, "GET", f"{PODS}/a/exec?command=ls", user=ALICE)
    alice.evict(first)
    alice.delete(second)
    assert [(operation, subresource) for operation, _, subresource, _ in seen] == [
        ("CREATE", None),
        ("CREATE", None),
        ("UPDATE", None),
        ("CREATE", "binding"),
        ("CONNECT", "exec"),
        ("CREATE", "eviction"),
        ("DELETE", None),
    ]
    assert {user for *_, user in seen} == {"alice"}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("*", [("pods", None), ("namespaces", None)]),
        ("*/status", [("pods", "status")]),
        ("pods/*", [("pods", None), ("pods", "status")]),
        ("*/*", [("pods", None), ("pods", "status"), ("namespaces", None)]),
    ],
)
def test_wildcards_match_as_in_a_webhooks_rules(cluster, api, path, expected):
    seen = noted(api, path)
    (pod,) = cluster.apply(make.pod("a"))
    api.set_status(pod, {"phase": "Failed"})
    cluster.apply(make.namespace("team"))
    assert [(resource, subresource) for _, resource, subresource, _ in seen] == expected


def test_a_refused_delete_deletes_nothing(cluster, api):
    (pod,) = cluster.apply(make.pod("a"))
    api.admit_as("Keeper", "pods", refuse, operations=["DELETE"])
    with pytest.raises(ApiError, match="not today"):
        cluster.delete("Pod", "a")
    assert [send(api, "DELETE", target).code for target in (f"{PODS}/a", PODS)] == [403, 403]
    assert cluster.list("Pod") == [pod]


def test_a_mutating_step_may_change_a_binding(cluster, api):
    (pod,) = cluster.apply(make.pod("a"))

    def redirect(write):
        changed = write.new.to_dict()
        changed["spec"]["nodeName"] = "other"
        changed["metadata"]["annotations"] = {"moved": "yes"}
        return changed

    api.admit("pods/binding", redirect)
    bound = api.bind(pod, "node-0", annotations={"port": "80"})
    assert (bound["spec"]["nodeName"], bound.annotations) == ("other", {"port": "80", "moved": "yes"})


@pytest.mark.parametrize(
    ("method", "target", "verb"),
    [
        ("GET", f"{PODS}/a", "get"),
        ("GET", PODS, "list"),
        ("GET", f"{PODS}?watch=1", "watch"),
        ("GET", f"{PODS}/a/log", "get"),
        ("POST", f"{PODS}/a/exec", "create"),
        ("DELETE", PODS, "deletecollection"),
        ("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", "create"),
    ],
)
def test_every_request_is_authorized_before_any_reactor_sees_it(cluster, api, method, target, verb):
    cluster.react("api.*", returns=False, optional=True)
    response = send(api, method, target, {"metadata": {}} if method == "POST" else None, User("nobody"))
    assert response.code == 403
    assert f'User "nobody" cannot {verb} resource' in json.loads(response.body)["message"]
    cluster.actions.where("api.*", user="nobody", failed=True).assert_once()


@pytest.mark.parametrize(("user", "meant"), [(ALICE, ALICE), (None, ADMINISTRATOR)])
def test_a_client_can_ask_who_it_is(api, user, meant):
    response = send(api, "POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {"metadata": {}}, user)
    assert json.loads(response.body)["status"]["userInfo"] == {"username": meant.name, "groups": list(meant.groups)}


def test_a_component_can_scale(cluster, api):
    (web,) = cluster.apply(make.deployment("web", 2))
    seen = noted(api, "deployments.apps/scale")
    assert api.get_scale(web)["spec"] == {"replicas": 2}
    assert api.set_scale(web, 5)["spec"] == {"replicas": 5}
    assert api.patch(web, {"spec": {"replicas": 3}}, "scale").kind == "Scale"
    assert cluster.get("Deployment", "web")["spec"]["replicas"] == 3
    assert [action.subresource for action in cluster.actions.where("api.*")] == [None, "scale", "scale"]
    assert len(seen) == 2
    with pytest.raises(ApiError, match="greater than or equal to 0"):
        api.set_scale(web, -1)


def test_a_misspelt_subresource_is_refused(cluster, api):
    (pod,) = cluster.apply(make.pod("a"))
    with pytest.raises(ValueError, match=r'no subresource "statsu".*did you mean.*status'):
        api.patch(pod, {"metadata": {"labels": {"a": "b"}}}, "statsu")
    with pytest.raises(ValueError, match='no subresource "scale"'):
        api.update(pod, "scale")
    assert cluster.get("Pod", "a") is pod


def test_a_components_misspelt_field_is_dropped_with_a_warning(api):
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "namespace": "default"}, "dtaa": {}}
    with pytest.warns(ApiWarning, match='mine wrote an unknown field "dtaa"'):
        assert "dtaa" not in api.acting_as("mine").create(manifest)


def test_a_read_without_a_namespace_is_in_default(cluster, api):
    (pod,) = cluster.apply(make.pod("a"))
    assert api.get("Pod", "a") is api.find("Pod", "a") is pod


@pytest.mark.parametrize("query", ["limit=1_0", "watch=1&timeoutSeconds=1_0"])
def test_numbers_in_a_query_are_read_as_go_reads_them(api, query):
    status = json.loads(send(api, "GET", f"{PODS}?{query}").body)
    assert (status["code"], status["message"]) == (400, 'strconv.ParseInt: parsing "1_0": invalid syntax')


@pytest.mark.parametrize("error", [KeyError("mine"), pytest.fail.Exception("mine")])
def test_a_handler_that_raises_keeps_no_change_from_the_others(cluster, api, error):
    cluster.apply(make.node("n"))
    errors = [error]

    def fail_once(old, new):
        if errors:
            raise errors.pop()

    api.watch("Pod", fail_once)
    with pytest.raises(type(error), match="mine"):
        cluster.apply(make.pod("a"), make.pod("b"))
    cluster.settle()
    assert [pod["spec"].get("nodeName") for pod in cluster.list("Pod")] == ["n", "n"]


def test_a_watch_can_be_removed_even_by_its_own_handler(cluster, api):
    first, second = [], []
    subscription = api.watch("Pod", lambda old, new: (first.append(new.name), subscription.remove()))
    api.watch("Pod", lambda old, new: second.append(new.name))
    cluster.apply(make.pod("a"), make.pod("b"))
    subscription.remove()
    assert (first, second) == (["a"], ["a", "b"])
