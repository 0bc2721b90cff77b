"""The stories. Steps are keyed by the sync after which they happen; those of 0 come before the autoscaler is made."""

from dataclasses import dataclass, field


@dataclass
class Story:
    metrics: list
    steps: dict
    replicas: int = 2
    syncs: int = 5
    spec: dict = field(default_factory=dict)
    kind: str = "Deployment"
    containers: dict = field(default_factory=lambda: {"main": {"cpu": "100m", "memory": "100Mi"}})
    sidecars: dict = field(default_factory=dict)
    pod_spec: dict = field(default_factory=dict)


def step(verb, /, **arguments):
    return verb, arguments


def demand(cpu=None, **more):
    return step("demand", **({"cpu": cpu} if cpu else {}), **more)


def usage(image="*", **amounts):
    return step("usage", image=image, **amounts)


def metric(value, name="load"):
    return step("metric", name=name, value=value)


def pod(index, **state):
    return step("pod", name=f"web-{index}", **state)


def target(utilization=None, average=None, value=None):
    if utilization:
        return {"type": "Utilization", "averageUtilization": utilization}
    return {"type": "AverageValue", "averageValue": average} if average else {"type": "Value", "value": value}


def resource(name, **wanted):
    return {"type": "Resource", "resource": {"name": name, "target": target(**wanted)}}


def container(name, **wanted):
    source = {"name": "cpu", "container": name, "target": target(**wanted)}
    return {"type": "ContainerResource", "containerResource": source}


def pods(average):
    return {"type": "Pods", "pods": {"metric": {"name": "load"}, "target": target(average=average)}}


def about_service(**wanted):
    described = {"apiVersion": "v1", "kind": "Service", "name": "web"}
    source = {"metric": {"name": "load"}, "describedObject": described, "target": target(**wanted)}
    return {"type": "Object", "object": source}


def external(selector=None, **wanted):
    identifier = {"name": "load", **({"selector": selector} if selector else {})}
    return {"type": "External", "external": {"metric": identifier, "target": target(**wanted)}}


def rules(*policies, window=0, select="Max"):
    listed = [{"type": type_, "value": value, "periodSeconds": period} for type_, value, period in policies]
    return {"stabilizationWindowSeconds": window, "selectPolicy": select, **({"policies": listed} if listed else {})}


def behavior(up=None, down=None, **spec):
    return {"behavior": {"scaleUp": up or rules(), "scaleDown": down or rules()}, **spec}


CPU = [resource("cpu", utilization=50)]
QUEUE = [external(average="10")]
AT_ONCE = behavior()
TWO = {"main": {"cpu": "100m"}, "proxy": {"cpu": "50m"}}
OLD = {"age": 3600}
SELECTOR = {"matchLabels": {"queue": "a"}, "matchExpressions": [{"key": "k", "operator": "In", "values": ["x", "y"]}]}

STORIES = {
    "steady": Story(CPU, {0: [demand("100m")]}),
    "grows": Story(CPU, {0: [demand("200m")]}),
    "doubles-at-most": Story(CPU, {0: [demand("2")]}, replicas=1, syncs=8, spec={"maxReplicas": 20}),
    "spike-and-five-minutes": Story(CPU, {0: [demand("300m")], 3: [demand("60m")]}, syncs=26),
    "starts-too-large": Story(CPU, {0: [demand("50m")]}, replicas=6, syncs=23),
    "rests-then-falls": Story(QUEUE, {0: [metric("40")], 2: [metric("30")], 5: [metric("5")]}, 4, syncs=27),
    "tolerance": Story(
        CPU,
        {0: [usage(cpu="54m")], 1: [usage(cpu="55m")], 2: [usage(cpu="45m")], 3: [usage(cpu="56m")]},
        replicas=8,
        spec=AT_ONCE,
    ),
    "below-the-minimum": Story(CPU, {0: [demand("50m")]}, replicas=1, spec={"minReplicas": 3}),
    "above-the-maximum": Story(CPU, {0: [demand("900m")]}, replicas=6, spec={"maxReplicas": 4}),
    "minimum-without-metrics": Story(CPU, {}, replicas=1, spec={"minReplicas": 3}),
    "zero-disables": Story(CPU, {0: [usage(cpu="90m")], 2: [step("scale", replicas=1)]}, replicas=0),
    "bounds-are-edited": Story(
        CPU,
        {0: [demand("200m")], 2: [step("edit", maxReplicas=3)], 4: [step("edit", minReplicas=5, maxReplicas=6)]},
        4,
        7,
    ),
    "scaled-by-hand": Story(CPU, {0: [demand("200m")], 2: [step("scale", replicas=1)]}, replicas=4, syncs=6),
    "stateful-set": Story(CPU, {0: [demand("250m")]}, kind="StatefulSet"),
    "memory": Story([resource("memory", utilization=60)], {0: [demand(memory="300Mi")]}),
    "cpu-average": Story([resource("cpu", average="80m")], {0: [demand("330m")]}),
    "memory-average": Story([resource("memory", average="64Mi")], {0: [demand(memory="256Mi")]}),
    "container": Story(
        [container("proxy", utilization=50)], {0: [usage(cpu="10m"), usage("proxy:*", cpu="40m")]}, containers=TWO
    ),
    "container-average": Story([container("main", average="20m")], {0: [usage(cpu="30m")]}, containers=TWO),
    "container-is-missing": Story([container("gone", utilization=50)], {0: [usage(cpu="30m")]}, syncs=2),
    "sidecar": Story(CPU, {0: [usage(cpu="60m")]}, sidecars={"proxy": {"cpu": "100m"}}),
    "pod-level-requests": Story(CPU, {0: [usage(cpu="150m")]}, pod_spec={"resources": {"requests": {"cpu": "200m"}}}),
    "no-request": Story(CPU, {0: [usage(cpu="30m")]}, replicas=1, syncs=2, containers={"main": {}}),
    "pods-metric": Story([pods("10")], {0: [metric("15")], 2: [metric("10")], 3: [metric("2500m")]}, spec=AT_ONCE),
    "object-value": Story([about_service(value="100")], {0: [metric("150")], 2: [metric("100")]}),
    "object-average": Story([about_service(average="30")], {0: [metric("100")]}),
    "external-value": Story([external(value="100")], {0: [metric("200"), pod(0, ready=False, **OLD)]}, replicas=3),
    "external-average": Story([external(SELECTOR, average="10")], {0: [metric("65")]}),
    "external-is-missing": Story(QUEUE, {2: [metric("30")]}),
    "pods-metric-is-missing": Story([pods("10")], {}, syncs=2),
    "object-metric-is-missing": Story([about_service(value="1"), about_service(average="1")], {}, syncs=2),
    "largest-metric-wins": Story([*CPU, *QUEUE], {0: [demand("150m"), metric("20")], 2: [metric("60")]}),
    "one-metric-fails": Story([external(value="1"), *CPU], {0: [demand("50m")], 2: [demand("300m")]}, 4, spec=AT_ONCE),
    "slow-to-be-ready": Story(
        CPU, {0: [demand("240m"), step("pods_start", ready=False)], 3: [pod(2, age=30, since=0)]}, syncs=7
    ),
    "pending-pods": Story(CPU, {0: [usage(cpu="150m"), step("pods_start", phase="Pending", ready=False)]}),
    "none-is-ready": Story(CPU, {0: [usage(cpu="90m"), pod(0, ready=False), pod(1, ready=False)]}, syncs=2),
    "was-ready-once": Story(CPU, {0: [usage(cpu="90m"), pod(0, ready=False, since=60, **OLD)]}, syncs=2),
    "was-never-ready": Story(CPU, {0: [usage(cpu="90m"), pod(0, ready=False, **OLD)]}, syncs=2),
    "missing-on-the-way-up": Story(CPU, {0: [usage(cpu="80m"), pod(0, running=False, **OLD)]}, replicas=4, syncs=3),
    "missing-on-the-way-down": Story(CPU, {0: [usage(cpu="5m"), pod(0, running=False, **OLD)]}, 6, spec=AT_ONCE),
    "missing-pods-metric": Story([pods("10")], {0: [metric("2"), pod(0, running=False, **OLD)]}, 6, spec=AT_ONCE),
    "terminating-and-failed": Story(
        CPU,
        {
            0: [
                usage(cpu="70m"),
                step("add_pod", name="leaving", **OLD),
                step("terminate", name="leaving"),
                step("add_pod", name="failed", phase="Failed", ready=False, **OLD),
            ]
        },
        syncs=3,
    ),
    "surge": Story(CPU, {0: [usage(cpu="40m"), step("add_pod", name="new", **OLD)]}, syncs=3, spec=AT_ONCE),
    "default-behavior": Story(QUEUE, {0: [metric("200")]}, 1, spec={"behavior": {"scaleUp": {}}, "maxReplicas": 18}),
    "two-pods-a-minute": Story(QUEUE, {0: [metric("90")]}, syncs=14, spec=behavior(rules(("Pods", 2, 60)))),
    "slower-policy": Story(
        QUEUE, {0: [metric("100")]}, syncs=10, spec=behavior(rules(("Pods", 2, 30), ("Percent", 30, 30), select="Min"))
    ),
    "down-by-percent": Story(
        QUEUE, {0: [metric("1")]}, 10, 12, behavior(down=rules(("Percent", 30, 45), ("Pods", 1, 20)), minReplicas=2)
    ),
    "never-down": Story(QUEUE, {0: [metric("1")]}, 4, 3, behavior(down=rules(select="Disabled"))),
    "never-up": Story(QUEUE, {0: [metric("90")]}, 4, 3, behavior(rules(select="Disabled"))),
    "window-up": Story(
        QUEUE, {0: [metric("20")], 1: [metric("60")], 3: [metric("40")]}, 2, 9, behavior(rules(window=60))
    ),
    "window-down": Story(
        QUEUE, {0: [metric("60")], 2: [metric("30")], 4: [metric("10")]}, 6, 10, behavior(down=rules(window=50))
    ),
    "up-then-down": Story(
        QUEUE,
        {0: [metric("60")], 2: [metric("10")], 6: [metric("90")]},
        syncs=13,
        spec=behavior(rules(("Pods", 3, 60)), rules(("Pods", 1, 60))),
    ),
    "no-such-target": Story(
        CPU, {}, syncs=2, spec={"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "gone"}}
    ),
    "no-such-kind": Story(
        CPU, {}, syncs=2, spec={"scaleTargetRef": {"apiVersion": "example.com/v1", "kind": "Shop", "name": "web"}}
    ),
    "target-has-no-scale": Story(
        CPU, {}, syncs=2, spec={"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "web"}}
    ),
    "two-autoscalers": Story(CPU, {0: [demand("100m")], 1: [step("autoscaler", name="rival")]}, syncs=4),
}
