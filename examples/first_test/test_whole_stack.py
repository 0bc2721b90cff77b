"""One test through all four components: controllers, scheduler, node agents and descheduler."""

from pathlib import Path

from harness import ApiError, Status, make

MANIFESTS = Path(__file__).parent / "k8s"
POLICY = """
apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: taints
    pluginConfig: [{name: RemovePodsViolatingNodeTaints}]
    plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
"""


def test_web_outlasts_api_errors_a_veto_and_a_retiring_node(cluster, fake_plugin):
    def veto(action):
        return Status.unschedulable("under repair") if action.node == "node-0" else None

    fake_plugin.add_reactor("scheduler.filter", veto)
    cluster.react("api.create", kind="Pod", times=2, raises=ApiError(500))

    cluster.apply(make.nodes(3), MANIFESTS)
    cluster.advance(10)  # Failed creates are retried after a backoff.
    cluster.patch("Node", "node-1", {"spec": {"taints": [{"key": "retiring", "effect": "NoSchedule"}]}})
    report = cluster.deschedule(POLICY)
    cluster.settle()

    assert len(report.evicted) == 3
    assert [pod["spec"]["nodeName"] for pod in cluster.list("Pod")] == ["node-2"] * 6
    cluster.actions.where("api.create", actor="replicaset-controller", failed=True).assert_count(2)
    cluster.actions.where("scheduler.bind", node="node-0").assert_none()
    cluster.actions.where("agent.command", command="stop", container="web", node="node-1").assert_count(3)
    cluster.actions.assert_order("descheduler.deschedule", "api.evict", "scheduler.bind", "agent.command")
