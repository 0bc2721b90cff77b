from harness import Controller, SchedulerPlugin, Status, make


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
