import pytest

from harness import Controller, DeschedulerPlugin, SchedulerPlugin, Status, make
from harness.cluster import wiring_of


class AvoidFirst(SchedulerPlugin):
    def filter(self, pod, node):
        return Status.unschedulable("first") if node.name == "node-0" else Status.success()


class Stamp(Controller):
    kind = "Secret"

    def reconcile(self, obj):
        self.api.patch(obj, {"metadata": {"labels": {"seen": "yes"}}})


def test_a_fork_is_at_rest_and_goes_its_own_way(cluster):
    cluster.apply(make.nodes(2), make.deployment("web", 2))
    cluster.advance("5m")
    pods, recorded = cluster.list("Pod"), len(cluster.actions)

    fork = cluster.fork()
    fork.settle()
    assert (fork.now, fork.list("Pod"), list(fork.actions)) == (cluster.now, pods, [])

    fork.patch("Deployment", "web", {"spec": {"replicas": 4}})
    fork.advance("1m")
    assert [pod["status"]["phase"] for pod in fork.list("Pod")] == ["Running"] * 4
    assert len({pod.uid for pod in fork.list("Pod")}) == 4
    assert (cluster.list("Pod"), len(cluster.actions)) == (pods, recorded)


def test_a_fork_has_the_plugins_and_images_but_no_reactors(cluster, fake_plugin):
    cluster.install(AvoidFirst())
    cluster.install(Stamp())
    cluster.image("*", runs_for=5)
    cluster.react("scheduler.filter", returns=False, optional=True)
    fake_plugin.add_reactor("*", lambda action: False)
    cluster.apply(make.nodes(2))

    fork = cluster.fork()
    fork.apply(make.pod("a", spec={"restartPolicy": "Never"}), {"kind": "Secret", "metadata": {"name": "s"}})
    fork.advance(5)
    pod = fork.get("Pod", "a")
    assert (pod["spec"]["nodeName"], pod["status"]["phase"]) == ("node-1", "Succeeded")
    assert fork.get("Secret", "s").labels == {"seen": "yes"}


class CountsFilters(SchedulerPlugin):
    def __init__(self):
        self.seen = {"pods": []}

    def filter(self, pod, node):
        self.seen["pods"].append(pod.name)


class CountsSecrets(Controller):
    kind = "Secret"

    def __init__(self):
        self.seen = {"secrets": []}

    def reconcile(self, obj):
        self.seen["secrets"].append(obj.name)


class CountsCycles(DeschedulerPlugin):
    def __init__(self):
        self.seen = {"cycles": []}

    def deschedule(self, nodes):
        self.seen["cycles"].append(len(nodes))


@pytest.mark.parametrize("plugin_class", [CountsFilters, CountsSecrets, CountsCycles])
def test_a_forks_plugin_has_state_of_its_own(cluster, plugin_class):
    def use(some_cluster):
        some_cluster.apply(make.nodes(2), make.pod("a"), {"kind": "Secret", "metadata": {"name": "s"}})
        some_cluster.settle()
        some_cluster.deschedule()

    cluster.install(plugin := plugin_class())

    use(cluster.fork().fork())
    assert list(plugin.seen.values()) == [[]]

    use(cluster)
    assert all(plugin.seen.values())


def test_a_fork_has_the_whole_store_and_leaves_it_as_it_is(cluster):
    def store(some_cluster):
        api = wiring_of(some_cluster).api
        return {resource: some_cluster.list(resource) for resource in api.counts()}

    selector = {"objectLabels": {"matchLabels": {"app": "other"}}, "policy": {"fair": {}}}
    policy = {"podSelector": {}, "nodeSelector": {}, "policy": {"targetSize": 1}}
    cluster.apply(
        make.nodes(2),
        make.namespace("team"),
        make.deployment("web", 2),
        make.service("web"),
        make.pod("task", namespace="team", spec={"schedulerName": "offers"}),
        {"kind": "Selector", "metadata": {"name": "other"}, "spec": selector},
        {"kind": "PlacementPolicy", "metadata": {"name": "one"}, "spec": policy},
    )
    cluster.patch("ServiceAccount", "default", {"imagePullSecrets": [{"name": "registry"}]})
    cluster.advance("5m")

    fork = cluster.fork()
    assert store(fork) == store(cluster)
    fork.settle()
    assert store(fork) == store(cluster)
