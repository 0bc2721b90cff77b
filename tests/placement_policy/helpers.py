"""Short policies, and reading where pods went."""

from harness import make

POLICY_NAME = "placement-policy.x-k8s.io/policy-name"
PREFERENCE = "placement-policy.x-k8s.io/node-preference-matching-labels"
WEB = {"app": "web"}


def policy(size="40%", action="Must", mode="Strict", name="p", namespace="default", **spec):
    """A field that is `None` is left out."""
    spec = {
        "enforcementMode": mode,
        "podSelector": {"matchLabels": WEB},
        "nodeSelector": {"matchLabels": {"node": "want"}},
        "policy": {key: value for key, value in (("action", action), ("targetSize", size)) if value is not None},
        **spec,
    }
    return {
        "apiVersion": "placement-policy.scheduling.x-k8s.io/v1alpha1",
        "kind": "PlacementPolicy",
        "metadata": {"name": name, "namespace": namespace},
        "spec": {key: value for key, value in spec.items() if value is not None},
    }


def wanted(name="w", **options):
    return make.node(name, labels={"node": "want"}, **options)


def other(name="o", **options):
    return make.node(name, labels={"node": "unwant"}, **options)


def pods(count, prefix="web", **options):
    return [make.pod(f"{prefix}-{index:02}", **{"labels": WEB, **options}) for index in range(count)]


def settled(cluster, *sources):
    cluster.apply(*sources)
    cluster.settle()


def layout(cluster, namespace="default"):
    """The first letter of each pod's node, or a dash."""
    return "".join(pod["spec"].get("nodeName", "-")[0] for pod in cluster.list("Pod", namespace))


def events(cluster, reason):
    return [event for event in cluster.list("Event") if event["reason"] == reason]
