"""Stories with many pods: a full queue, a cluster that keeps changing, and preemption from start to end."""

from harness import make
from tests.scheduler.helpers import HOSTNAME, PREFERRED, REQUIRED, ZONE

APPS = ("web", "db", "cache")
PRIORITIES = {"low": 10, "medium": 20, "high": 30}

_WEIGHTS = {
    "TaintToleration": 3,
    "NodeResourcesFit": 1,
    "PodTopologySpread": 2,
    "InterPodAffinity": 2,
    "NodeResourcesBalancedAllocation": 1,
}
_BY_NUMBER = [
    {"weight": 1, "preference": {"matchExpressions": [{"key": "number", "operator": "Gt", "values": [str(number)]}]}}
    for number in range(9)
]
NO_TIES = {
    "profiles": [
        {
            "plugins": {"score": {"enabled": [{"name": name, "weight": 500 * own} for name, own in _WEIGHTS.items()]}},
            "pluginConfig": [{"name": "NodeAffinity", "args": {"addedAffinity": {PREFERRED: _BY_NUMBER}}}],
        }
    ]
}
"""The usual scores, scaled up so that a node's number decides only where the real scheduler would draw lots."""


def node(number, **options):
    return make.node(f"node-{number}", labels={"number": str(number)}, zone=f"zone-{number % 3}", **options)


def no_wait(state):
    return True


def probe(stage, pod):
    """Note the first thing that the scheduler says of a pod, and take the pod away."""
    name = pod["metadata"]["name"]
    stage.create(pod, until=lambda state: state[f"Pod/{name}"])
    stage.delete("Pod", name, until=no_wait)


def random_pod(rng, name, **options):
    app, spec = rng.choice(APPS), {}
    term = {"topologyKey": rng.choice([HOSTNAME, ZONE]), "labelSelector": {"matchLabels": {"app": app}}}
    other = {**term, "labelSelector": {"matchLabels": {"app": rng.choice(APPS)}}}
    match rng.randrange(8):
        case 0 | 1:
            when = rng.choice(["DoNotSchedule", "DoNotSchedule", "ScheduleAnyway"])
            spec["topologySpreadConstraints"] = [{**term, "maxSkew": 1, "whenUnsatisfiable": when}]
        case 2:
            spec["affinity"] = {"podAntiAffinity": {REQUIRED: [rng.choice([term, other])]}}
        case 3:
            spec["affinity"] = {"podAffinity": {REQUIRED: [other]}}
        case 4:
            side = rng.choice(["podAffinity", "podAntiAffinity"])
            spec["affinity"] = {side: {PREFERRED: [{"weight": rng.randint(1, 100), "podAffinityTerm": other}]}}
        case 5:
            spec["nodeSelector"] = {ZONE: f"zone-{rng.randrange(3)}"}
    size = {"cpu": f"{rng.randrange(200, 1900)}m", "memory": f"{rng.randrange(200, 3000)}Mi"}
    pod = make.pod(name, labels={"app": app}, spec=spec, **size | options)
    if rng.random() < 0.1:
        pod["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    return pod


def _set_up(stage, count, cpu):
    classes = [make.priority_class(name, value) for name, value in PRIORITIES.items()]
    stage.create(*classes, make.service("web"), *(node(number, cpu=cpu, memory="16Gi") for number in range(count)))


def _pods(stage, having):
    return [name[4:] for name, facts in stage.state.items() if name.startswith("Pod/") and facts.get(having)]


def crowd(stage, rng):
    """Forty pods in the queue at once. Affinity may only be wished for, so no pod's turn comes twice."""
    _set_up(stage, 8, cpu=rng.choice([5, 8]))
    pods = [random_pod(rng, f"pod-{index:02}", priority_class=rng.choice(list(PRIORITIES))) for index in range(40)]
    for pod in pods:
        pod["spec"].get("affinity", {}).get("podAffinity", {}).pop(REQUIRED, None)
        for constraint in pod["spec"].get("topologySpreadConstraints", ()):
            constraint["whenUnsatisfiable"] = "ScheduleAnyway"
    stage.create_at_once(*pods)


def churn(stage, rng):
    """Which changes wake a parked pod shows in its message, which is only rewritten when it is tried again."""
    _set_up(stage, count := 2, cpu=3)
    for index in range(26):
        some_node, placed = f"node-{rng.randrange(count)}", _pods(stage, "node")
        match rng.randrange(12) if index > 4 and placed else None:
            case 0 | 1:
                stage.delete("Pod", rng.choice(placed))
            case 2 if count < 9:
                taints = rng.choice([None, None, ["spot"]])
                stage.create(node(count, cpu=rng.choice([1, 3]), memory="16Gi", taints=taints))
                count += 1
            case 3:
                taints = rng.choice([None, [{"key": "spot", "effect": "NoSchedule"}]])
                stage.patch("Node", some_node, {"spec": {"taints": taints, "unschedulable": rng.random() < 0.3}})
            case 4:
                stage.patch("Node", some_node, {"metadata": {"labels": {ZONE: f"zone-{rng.randrange(3)}"}}})
            case 5:
                stage.patch("Pod", rng.choice(placed), {"metadata": {"labels": {"app": rng.choice(APPS)}}})
            case 6:
                stage.patch("Pod", rng.choice(placed), {"status": {"phase": "Succeeded"}})
            case _:
                stage.create(random_pod(rng, f"pod-{index:02}"))


def preemption(stage, rng):
    """Victims take a while to go, and meanwhile other pods want the room that is held."""
    _set_up(stage, 3, cpu=3)
    started = []
    for index in range(16):
        leaving = _pods(stage, "terminating")
        if leaving and rng.random() < 0.4:
            stage.delete("Pod", rng.choice(leaving))
        else:
            level = "low" if index < 6 else rng.choice(list(PRIORITIES))
            stage.create(random_pod(rng, f"pod-{index:02}", priority_class=level, cpu=f"{rng.randrange(900, 2000)}m"))
        for name in [name for name in _pods(stage, "node") if name not in started]:
            started.append(name)
            stage.patch("Pod", name, {"status": {"startTime": f"2024-01-01T00:{len(started):02}:00Z"}}, no_wait)
