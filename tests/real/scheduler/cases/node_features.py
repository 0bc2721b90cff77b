"""Cases about nodes: resources, taints, node affinity and ports."""

from __future__ import annotations

from tests.real.scheduler.cases.drafts import (
    CPUS,
    GPU,
    HOSTNAME,
    MEMORIES,
    NODE_LABELS,
    PREFERRED,
    RACK,
    REQUIRED,
    TAINTS,
    ZONE,
    ZONES,
    Draft,
    Json,
    container,
    demand,
    labels_of,
    name_of,
    offer,
    requirement,
)


def reshape(d: Draft, pod: Json) -> None:
    """Replaces the pod's plain request by an awkward one."""

    def sized(name: str) -> Json:
        wanted = {"cpu": d.rng.choice(CPUS), "memory": d.rng.choice(MEMORIES)}
        wanted = {key: value for key, value in wanted.items() if d.chance(0.8)}
        side = "limits" if d.chance(0.2) else "requests"
        return {"name": name, "image": f"{name}:stable", "resources": {side: wanted} if wanted else {}}

    spec = pod["spec"]
    if d.chance(0.12):
        spec["containers"] = [container(f"c{i}", "web:stable") for i in range(d.rng.randint(1, 2))]
        return
    spec["containers"] = [sized(f"c{i}") for i in range(d.rng.choice([1, 1, 2, 3]))]
    if d.chance(0.5):
        spec["initContainers"] = [
            sized(f"init{i}") | ({"restartPolicy": "Always"} if d.chance(0.45) else {})
            for i in range(d.rng.randint(1, 3))
        ]
    if d.chance(0.2):
        spec["runtimeClassName"] = "sandbox"
    if d.chance(0.08):
        spec["containers"] = [container("c0", "web:stable", cpu="100m"), container("c1", "proxy:stable")]
        spec.pop("initContainers", None)
        spec["resources"] = {"requests": {"cpu": d.rng.choice(["500m", "2"]), "memory": d.rng.choice(["1Gi", "3Gi"])}}


def add_gpus(d: Draft) -> None:
    for node in d.nodes:
        if d.chance(0.7):
            count = d.rng.choice([1, 2, 4, 8])
            offer(node, GPU, str(count))
            if d.chance(0.6) and (pod := d.add_pod(node)):
                demand(pod, GPU, str(d.rng.randint(1, count)))
    if d.chance(0.8):
        demand(d.probe, GPU, d.rng.choice(["1", "1", "2", "4"]))


def resources(d: Draft) -> None:  # noqa: C901 - a flat list of twists
    for pod in d.add_pods(1, 7):
        reshape(d, pod)
        if d.chance(0.12):
            pod["status"] = {"phase": d.rng.choice(["Succeeded", "Failed"])}
        elif d.chance(0.1):
            d.terminating.add(name_of(pod))
    reshape(d, d.probe)
    twists = d.some(["gpu", "storage", "hugepages", "count", "full", "large", "exact"], 0, 2)
    if "resources" not in d.probe["spec"]:
        if "large" in twists:
            big = {"cpu": d.rng.choice(["3", "4", "7.5", "12"]), "memory": d.rng.choice(["6Gi", "14G", "3e10"])}
            d.probe["spec"]["containers"][0]["resources"] = {"requests": big}
        if "exact" in twists:
            free = d.free[name_of(d.rng.choice(d.nodes))]
            exact = container("c0", "web:stable", cpu=f"{free[0] + d.rng.choice([0, 0, 1])}m", memory="64Mi")
            d.probe["spec"]["containers"] = [exact]
        if "hugepages" in twists:
            for node in d.some(d.nodes, 1, 8):
                offer(node, "hugepages-2Mi", d.rng.choice(["128Mi", "1Gi"]))
            demand(d.probe, "hugepages-2Mi", d.rng.choice(["64Mi", "256Mi"]))
            demand(d.probe, "memory", "256Mi")
    if "gpu" in twists:
        add_gpus(d)
    if "storage" in twists:
        for node in d.some(d.nodes, 2, 12):
            offer(node, "ephemeral-storage", d.rng.choice(["20Gi", "50G", "1e11"]))
        for pod in [d.probe, *d.some(d.pods, 0, 5)]:
            demand(pod, "ephemeral-storage", d.rng.choice(["1Gi", "10G", "20Gi", "45e9"]))
    if "full" in twists:
        for node in d.some(d.nodes, 2, 12):
            d.add_pod(node, share=d.rng.uniform(0.8, 1))
    if "count" in twists:
        for node in d.some(d.nodes, 1, 8):
            held = sum(pod["spec"]["nodeName"] == name_of(node) for pod in d.pods)
            offer(node, "pods", str(held + d.rng.choice([0, 0, 1])))


def taints(d: Draft) -> None:
    effects = ["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule", "PreferNoSchedule"]
    pool = d.some(TAINTS, 2, 4)
    least = int(d.chance(0.45))
    for node in d.nodes:
        chosen = {(key, d.rng.choice(effects)): value for key, value in d.some(pool, least, 3)}
        if d.chance(0.08):
            chosen["node.kubernetes.io/not-ready", d.rng.choice(["NoSchedule", "NoExecute"])] = ""
        if d.chance(0.15):
            node["spec"]["unschedulable"] = True
            if d.chance(0.6):
                chosen["node.kubernetes.io/unschedulable", "NoSchedule"] = ""
        node["spec"]["taints"] = [
            {"key": key, "value": value, "effect": effect} for (key, effect), value in chosen.items()
        ]
    tolerations = []
    for key, value in d.some(pool, 0, 3):
        match = d.rng.choice(
            [
                {"operator": "Exists"},
                {"operator": "Equal", "value": value},
                {"value": value},
                {"operator": "Equal", "value": d.rng.choice([value, "other", ""])},
            ]
        )
        tolerations.append({"key": key, **match} | ({"effect": d.rng.choice(effects)} if d.chance(0.5) else {}))
    if d.chance(0.15):
        tolerations.append({"operator": "Exists"} | ({"effect": d.rng.choice(effects)} if d.chance(0.7) else {}))
    if d.chance(0.15):
        tolerations.append({"key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": "NoSchedule"})
    d.probe["spec"]["tolerations"] = tolerations


def node_term(d: Draft, most: int = 2) -> Json:
    def expression() -> Json:
        operator = d.rng.choice(["In", "In", "In", "NotIn", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
        if operator in ("Gt", "Lt"):
            return requirement("generation", operator, d.rng.choice(["3", "4", "5", "9"]))
        key = d.rng.choice([*NODE_LABELS, ZONE])
        values = sorted(set(NODE_LABELS.get(key, ZONES)))
        return requirement(key, operator, *(d.some(values, 1, 2) if operator.endswith("In") else ()))

    if d.chance(0.07):
        return {}
    term = {"matchExpressions": [expression() for _ in range(d.rng.randint(1, most))]}
    if d.chance(0.15):
        field = requirement("metadata.name", d.rng.choice(["In", "NotIn"]), name_of(d.rng.choice(d.nodes)))
        return {"matchFields": [field]} | (term if d.chance(0.4) else {})
    return term


def node_rules(d: Draft, required: float, preferred: float) -> Json:
    rules: Json = {}
    if d.chance(required):
        terms = [node_term(d) for _ in range(d.rng.choice([1, 1, 2, 2, 3]))]
        rules[REQUIRED] = {"nodeSelectorTerms": terms}
    if d.chance(preferred) or not rules:
        rules[PREFERRED] = [
            {"weight": d.rng.choice([1, 7, 20, 33, 50, 100]), "preference": node_term(d)}
            for _ in range(d.rng.randint(1, 4))
        ]
    return rules


def node_affinity(d: Draft) -> None:
    if d.chance(0.3):
        labels = labels_of(d.rng.choice(d.nodes))
        keys = d.some([key for key in labels if key not in (HOSTNAME, RACK)], 1, 2)
        d.probe["spec"]["nodeSelector"] = {key: labels[key] for key in keys}
    rules = node_rules(d, required=0.6, preferred=0.7)
    if d.chance(0.2):  # pinned by name, as a DaemonSet does it; sometimes to a missing node, or to two at once
        names = [*map(name_of, d.nodes), "node-gone"]
        sizes = [2] if d.chance(0.2) else d.some([1, 1, 1, 2], 1, 3)
        terms = [
            {"matchFields": [requirement("metadata.name", "In", name) for name in d.rng.sample(names, size)]}
            for size in sizes
        ]
        rules[REQUIRED] = {"nodeSelectorTerms": terms}
    d.probe["spec"].setdefault("affinity", {})["nodeAffinity"] = rules


def ports(d: Draft) -> None:
    numbers = d.some([53, 80, 443, 9100], 1, 2)

    def listen(pod: Json) -> None:
        spec = pod["spec"]
        opened = [{"containerPort": number} for number in d.some(numbers, 1, 2)]
        if d.chance(0.15):
            spec["hostNetwork"] = True
        for port in opened:
            if d.chance(0.9) and "hostNetwork" not in spec:
                port["hostPort"] = port["containerPort"]
            if d.chance(0.3):
                port["protocol"] = d.rng.choice(["TCP", "UDP", "UDP", "SCTP"])
            if d.chance(0.4):
                port["hostIP"] = d.rng.choice(["0.0.0.0", "192.0.2.1", "192.0.2.1", "192.0.2.2", "::"])
        if d.chance(0.2):
            extra = container("listener", "proxy:stable") | ({"restartPolicy": "Always"} if d.chance(0.6) else {})
            spec.setdefault("initContainers", []).append(extra | {"ports": opened})
        else:
            spec["containers"][0]["ports"] = opened

    density, most = d.rng.choice([(0.6, 1), (0.8, 2), (1, 2), (1, 4)])
    for node in d.nodes:
        for _ in range(d.rng.randint((most + 1) // 2, most)):
            if d.chance(density) and (pod := d.add_pod(node)):
                listen(pod)
    listen(d.probe)
