"""Users' own controllers, and the choice of built-in ones."""

import pytest

from harness import ApiError, Cluster, ConfigError, NotSettled, make
from harness.controllers import Controller


class Mirror(Controller):
    """Gives each ConfigMap labelled `mirror` a Secret."""

    kind = "cm"
    owns = ("Secret",)

    def __init__(self, again=None):
        self.again, self.calls, self.gone = again, [], []

    def wants(self, old, new):
        return "mirror" in new.labels

    def reconcile(self, source):
        self.calls.append(self.api.clock.elapsed)
        if self.api.find("Secret", source.name, source.namespace) is None:
            self.create_owned(source, {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": source.name}})
        return self.again

    def removed(self, source):
        self.gone.append(source.name)


SOURCE = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "labels": {"mirror": ""}}}


def test_an_owned_object_is_restored_and_goes_with_its_owner(cluster):
    cluster.apply(SOURCE)
    cluster.install(mirror := Mirror())
    cluster.settle()
    cluster.delete("Secret", "a")
    cluster.settle()
    cluster.actions.where("api.create", kind="Secret", actor="Mirror").assert_count(2)

    cluster.delete("ConfigMap", "a")
    cluster.settle()

    assert (cluster.list("Secret"), mirror.gone) == ([], ["a"])


def test_a_failed_write_is_retried_after_a_growing_backoff(cluster):
    cluster.install(mirror := Mirror(), name="mirror")
    cluster.react("api.create", actor="mirror", times=3, raises=ApiError(500))
    cluster.apply(SOURCE)
    cluster.advance(1)

    assert mirror.calls[:4] == [0, 0.005, 0.015, 0.035]


def test_a_returned_delay_brings_another_call_until_the_object_is_gone(cluster):
    cluster.install(mirror := Mirror(again="10m"))
    cluster.apply(SOURCE)
    cluster.advance("25m")
    cluster.delete("ConfigMap", "a")
    cluster.advance("1h")

    assert sorted(set(mirror.calls)) == [0, 600, 1200]


def test_a_watch_maps_other_objects_to_those_to_reconcile(cluster):
    class OnNodes(Mirror):
        def setup(self):
            self.watch("Node", lambda node: self.api.list("ConfigMap", labels="mirror"))

    cluster.install(mirror := OnNodes())
    cluster.apply(SOURCE)
    cluster.advance(5)
    cluster.apply(make.node("a"))
    cluster.settle()

    assert mirror.calls[-1] == 5


def test_a_bug_in_a_reconciler_fails_the_test():
    class Buggy(Mirror):
        def reconcile(self, source):
            return source["spec"]

    cluster = Cluster()
    cluster.install(Buggy())
    cluster.apply(SOURCE)
    with pytest.raises(KeyError, match="spec"):
        cluster.settle()


def test_a_reconciler_that_never_rests_is_named():
    class Restless(Mirror):
        def reconcile(self, source):
            self.api.patch(source, {"data": {"seen": source["metadata"]["resourceVersion"]}})

    cluster = Cluster()
    cluster.install(Restless())
    cluster.apply(SOURCE)
    with pytest.raises(NotSettled, match="by Restless"):
        cluster.settle()


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"kind": ""}, "names no kind"),
        ({"kind": "ConfgMap"}, 'did you mean "ConfigMap"'),
        ({"owns": "Secret"}, r'write \["Secret"\]'),
        ({"reconcile": Controller.reconcile}, "has no method reconcile"),
    ],
)
def test_a_malformed_controller_is_refused(cluster, attributes, message):
    with pytest.raises(ConfigError, match=message):
        cluster.install(type("Bad", (Mirror,), attributes)())


def test_a_controller_runs_in_one_cluster(cluster):
    cluster.install(mirror := Mirror())
    with pytest.raises(ConfigError, match="runs in a cluster already"):
        Cluster().install(mirror)


@pytest.mark.parametrize(
    ("names", "made"), [(True, (1, 2)), (False, (0, 0)), ({"deployment"}, (1, 0)), ({"-replicaset"}, (1, 0))]
)
def test_controllers_are_chosen_by_name(names, made):
    cluster = Cluster(controllers=names)
    cluster.apply(make.deployment("web", 2))
    cluster.settle()

    assert (len(cluster.list("ReplicaSet")), len(cluster.list("Pod"))) == made


@pytest.mark.parametrize(
    ("names", "message"),
    [({"deploymnet"}, 'did you mean "deployment"'), ("job", "a set of names"), ({"job", "-cronjob"}, "either")],
)
def test_a_bad_choice_of_controllers_is_refused(names, message):
    with pytest.raises(ConfigError, match=message):
        Cluster(controllers=names)


def test_a_new_cluster_has_its_default_objects_without_any_action(cluster):
    cluster.advance("1d")

    assert cluster.get("ServiceAccount", "default", "kube-system")
    assert "ca.crt" in cluster.get("ConfigMap", "kube-root-ca.crt")["data"]
    assert cluster.actions == []


def reconciling(cluster, reconcile, **attributes):
    """Run a controller with this `reconcile` on one ConfigMap, in the namespace `team`."""
    cluster.install(type("Mine", (Mirror,), {"reconcile": reconcile, **attributes})())
    cluster.apply(make.namespace("team"), {**SOURCE, "metadata": {**SOURCE["metadata"], "namespace": "team"}})
    cluster.settle()


def test_a_model_of_the_official_client_can_be_owned(cluster):
    from kubernetes import client

    def reconcile(self, source):
        self.create_owned(source, client.V1Secret(metadata=client.V1ObjectMeta(name="b")))

    reconciling(cluster, reconcile, owns=())

    assert cluster.get("Secret", "b", "team")["metadata"]["ownerReferences"][0]["name"] == "a"


@pytest.mark.parametrize(
    ("reconcile", "error", "message"),
    [
        (lambda self, obj: self.create_owned(obj, make.service("b")), ValueError, 'Service in the namespace "default"'),
        (lambda self, obj: self.create_owned(obj, make.node("b")), ValueError, "team/a can't own a Node"),
        (lambda self, obj: self.create_owned(obj, make.nodes(2)), ValueError, "takes one object, got 2"),
        (lambda self, obj: self.enqueue("a"), TypeError, r"an object or a \(namespace, name\), not 'a'"),
        (lambda self, obj: True, TypeError, "Mine.reconcile must return None or a delay"),
    ],
)
def test_a_mistake_in_a_reconciler_is_named(reconcile, error, message):
    with pytest.raises(error, match=message):
        reconciling(Cluster(), reconcile)


def test_a_watch_may_give_one_object_or_none(cluster):
    def setup(self):
        self.watch("Node", lambda node: self.api.find("ConfigMap", node.name, "team"))

    calls = []
    reconciling(cluster, lambda self, obj: calls.append(obj.name), setup=setup)

    for name in ("a", "b"):
        cluster.apply(make.node(name))
        cluster.settle()

    assert calls == ["a", "a"]


@pytest.mark.parametrize("delay", [0, "0s"])
def test_a_reconciler_that_always_returns_zero_is_named(cluster, delay):
    cluster.install(Mirror(again=delay))
    cluster.apply(SOURCE)
    with pytest.raises(NotSettled, match=r"Mirror.reconcile returned a delay of 0 for ConfigMap default/a"):
        cluster.settle()


def test_every_private_name_is_the_users_own(cluster):
    mirror = Mirror()
    own = dict.fromkeys(["_queue", "_objects", "_kind", "_gone", "_worker", "_backoff", "_process"], "mine")
    vars(mirror).update(own)
    cluster.install(mirror)
    cluster.apply(SOURCE)
    cluster.settle()

    assert cluster.get("Secret", "a")
    assert {name: getattr(mirror, name) for name in dir(mirror) if name[0] == "_" and name[-2:] != "__"} == own
