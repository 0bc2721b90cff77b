"""Cases about images, volumes, preemption and the configuration."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from tests.real.scheduler.cases.drafts import (
    APPS,
    GPU,
    HOSTNAME,
    IMAGE_SIZES_MI,
    MI,
    RACK,
    REGION,
    REQUIRED,
    ZONE,
    ZONES,
    Draft,
    Json,
    container,
    demand,
    labels_of,
    manifest,
    name_of,
    offer,
    requirement,
    resources_of,
)
from tests.real.scheduler.cases.node_features import (
    add_gpus,
    node_affinity,
    node_rules,
    ports,
    resources,
    taints,
)
from tests.real.scheduler.cases.pod_features import (
    default_spread,
    marked_term,
    pod_affinity,
    spread,
    spread_constraints,
)


def images(d: Draft) -> None:
    wanted = d.some(list(IMAGE_SIZES_MI), 1, 4)
    sizes = {name: size * MI + d.rng.randrange(MI) for name, size in IMAGE_SIZES_MI.items()}
    for node in d.nodes:
        held = sorted({*d.some(wanted, 0, 4), *d.some(list(sizes), 0, 2)})
        node["status"]["images"] = [
            {
                "names": [f"images.example/library/{name}"] if d.chance(0.1) else [f"mirror.example/{name}", name],
                "sizeBytes": sizes[name],
            }
            for name in held
        ]
    spec = d.probe["spec"]
    for index, image in enumerate(wanted):
        image = image.removesuffix(":latest") if d.chance(0.6) else image
        if index == 0:
            spec["containers"][0]["image"] = image
        else:
            group = spec.setdefault(d.rng.choice(["containers", "containers", "initContainers"]), [])
            group.append(container(f"extra{index}", image))
    if d.chance(0.15):
        spec["containers"].append(container("twin", spec["containers"][0]["image"]))


def volumes(d: Draft) -> None:
    def mount(pod: Json, claim: str) -> None:
        pod["spec"].setdefault("volumes", []).append({"name": claim, "persistentVolumeClaim": {"claimName": claim}})

    zones = sorted({labels_of(node).get(ZONE, ZONES[0]) for node in d.nodes})
    if d.chance(0.5):
        for node in d.some(d.nodes, 1, 2):
            for key in d.rng.choice([[ZONE], [ZONE, REGION], [ZONE, REGION]]):
                labels_of(node).pop(key, None)
    for index in range(d.rng.choice([1, 1, 2])):
        name = f"data-{index + 1}"
        mount(d.probe, name)
        odds = [74, 8, 9, 9] if d.family == "volumes" else [91, 3, 3, 3]
        state = d.rng.choices(["bound", "missing", "unbound", "exclusive"], odds)[0]
        if state == "missing":
            continue
        modes = ["ReadWriteOncePod" if state == "exclusive" else d.rng.choice(["ReadWriteOnce", "ReadWriteMany"])]
        claim = manifest(
            "v1",
            "PersistentVolumeClaim",
            name,
            d.namespace,
            spec={"accessModes": modes, "storageClassName": "", "resources": {"requests": {"storage": "10Gi"}}},
        )
        d.others.append(claim)
        if state == "unbound":
            continue
        claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        claim["spec"]["volumeName"] = f"pv-{name}"
        claim["status"] = {"phase": "Bound", "accessModes": modes, "capacity": {"storage": "10Gi"}}
        volume = manifest(
            "v1",
            "PersistentVolume",
            f"pv-{name}",
            status={"phase": "Bound"},
            spec={
                "accessModes": modes,
                "capacity": {"storage": "10Gi"},
                "claimRef": {"kind": "PersistentVolumeClaim", "namespace": d.namespace, "name": name},
                "csi": {"driver": "disk.example.com", "volumeHandle": name},
            },
        )
        d.others.append(volume)
        for rule in d.some(["zones", "hosts", "label", "label", "region"], 1, 2):
            if rule == "label":
                key = ZONE if d.chance(0.75) else "failure-domain.beta.kubernetes.io/zone"
                labels_of(volume)[key] = "__".join(d.some(zones, 1, 2))
            elif rule == "region":
                labels_of(volume)[REGION] = d.rng.choice(["east", "east", "east", "west"])
            else:
                key, values = (ZONE, zones) if rule == "zones" else (HOSTNAME, list(map(name_of, d.nodes)))
                terms = [
                    {"matchExpressions": [requirement(key, "In", *d.some(values, 1, 2))]}
                    for _ in range(d.rng.randint(1, 2))
                ]
                volume["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}
        if d.chance(0.7 if state == "exclusive" else 0.2) and (user := d.add_pod()):
            mount(user, name)


def preemption(d: Draft) -> None:  # noqa: C901 - a flat list of twists
    classes = d.some(["scavenger", "", "low", "low", "medium", "high"], 1, 4)
    blocker = d.rng.choice(["cpu"] * 5 + ["slots"] * 4 + ["port", "anti-affinity", "count"])
    slots = d.rng.randint(3, 4)
    del d.nodes[7:]
    kept = set(map(name_of, d.nodes))
    d.pods = [pod for pod in d.pods if pod["spec"]["nodeName"] in kept]
    for index, pod in enumerate(d.pods):
        pod["metadata"]["name"] = f"{labels_of(pod)['app']}-{index + 1}"
    for node in d.nodes:
        count = slots if blocker == "slots" else d.rng.randint(1, 4)
        added = [d.add_pod(node, share=1 / (count - i) * 0.97 if blocker == "cpu" else 0) for i in range(count)]
        if blocker == "port" and added[0]:
            added[0]["spec"]["containers"][0]["ports"] = [{"containerPort": 8443, "hostPort": 8443}]
        elif blocker == "anti-affinity" and added[0]:
            labels_of(added[0])["noisy"] = "true"
        elif blocker == "slots":  # equal nodes that are full of equal pods: only the tie-breaks tell them apart
            offer(node, "cpu", str(slots))
            for pod in filter(None, added):
                resources_of(pod)["requests"]["cpu"] = "1"
        elif blocker == "count":
            offer(node, "pods", str(sum(pod["spec"]["nodeName"] == name_of(node) for pod in d.pods)))
    spec = d.probe["spec"]
    if blocker == "cpu":
        demand(d.probe, "cpu", d.rng.choice(["600m", "1", "1500m", "2", "3"]))
    elif blocker == "slots":
        demand(d.probe, "cpu", str(d.rng.randint(2, slots)))
        classes = d.some(["scavenger", "", "low", "medium"], 2, 4)
    elif blocker == "port":
        spec["containers"][0].setdefault("ports", []).append({"containerPort": 8443, "hostPort": 8443})
    elif blocker == "anti-affinity":
        term = marked_term("noisy", d.rng.choice([HOSTNAME, RACK]))
        spec.setdefault("affinity", {})["podAntiAffinity"] = {REQUIRED: [term]}
    spec["priorityClassName"] = d.rng.choices(["low", "medium", "high", "urgent", "polite"], [1, 3, 4, 3, 1])[0]
    # No two pods start in the same second, so the last tie-break between candidates always decides.
    epoch = datetime(2025, 1, 1, tzinfo=UTC)
    local = {name: d.some(classes, 1, 3) for name in sorted(kept)}
    for pod, second in zip(d.pods, d.rng.sample(range(86400), len(d.pods)), strict=True):
        if name := d.rng.choice(local[pod["spec"]["nodeName"]]):
            pod["spec"]["priorityClassName"] = name
        started = epoch + timedelta(seconds=second)
        pod.setdefault("status", {"phase": "Running"})["startTime"] = started.strftime("%Y-%m-%dT%H:%M:%SZ")
    d.terminating.clear()
    for app in d.some(APPS, 1, 4) if d.chance(0.6) else ():
        held = sum(labels_of(pod)["app"] == app and pod["metadata"]["namespace"] == d.namespace for pod in d.pods)
        allowed = min(held, d.rng.choice([0, 0, 1, 2]))
        d.others.append(
            manifest(
                "policy/v1",
                "PodDisruptionBudget",
                app,
                d.namespace,
                spec={"minAvailable": held - allowed, "selector": {"matchLabels": {"app": app}}},
                status={
                    "observedGeneration": 1,
                    "disruptionsAllowed": allowed,
                    "currentHealthy": held,
                    "desiredHealthy": held - allowed,
                    "expectedPods": held,
                },
            )
        )


def config(d: Draft) -> None:  # noqa: C901 - a flat list of twists
    arguments: dict[str, Json] = {}
    plugins: Json = {}
    scorers = [
        "TaintToleration",
        "NodeAffinity",
        "NodeResourcesFit",
        "PodTopologySpread",
        "InterPodAffinity",
        "NodeResourcesBalancedAllocation",
        "ImageLocality",
    ]
    exercises = dict(
        zip(scorers, [taints, node_affinity, resources, spread, pod_affinity, resources, images], strict=True)
    )
    needed: list[Callable[[Draft], None]] = []
    options = [
        "strategy",
        "strategy",
        "ratio",
        "ratio",
        "ratio",
        "weights",
        "weights",
        "disabled",
        "added",
        "balanced",
        "ignored",
        "affinity",
        "constraints",
    ]
    for option in dict.fromkeys(d.some(options, 1, 2)):
        names = ["cpu", "memory", *([GPU] if d.chance(0.5) else [])]
        if option in ("strategy", "ratio"):
            strategy: Json = {"type": d.rng.choice(["MostAllocated", "MostAllocated", "LeastAllocated"])}
            if option == "ratio":
                points = sorted(d.some([0, 0, 15, 45, 70, 90, 100], 3, 4))
                heights = d.rng.choice([[0, 0, 10, 10], [10, 7, 3, 0], [10, 3, 0, 0], d.rng.sample(range(11), 4)])
                shape = [{"utilization": x, "score": y} for x, y in zip(dict.fromkeys(points), heights, strict=False)]
                strategy = {"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": {"shape": shape}}
            if d.chance(0.8):
                strategy["resources"] = [{"name": name, "weight": d.rng.randint(1, 5)} for name in names]
            arguments.setdefault("NodeResourcesFit", {})["scoringStrategy"] = strategy
            needed += [add_gpus] if GPU in names else []
        elif option == "balanced":
            listed = [{"name": name, "weight": 1} for name in ("cpu", "memory", GPU)]
            arguments["NodeResourcesBalancedAllocation"] = {"resources": listed}
            needed.append(add_gpus)
        elif option == "ignored":
            ignored = d.rng.choice([{"ignoredResources": [GPU]}, {"ignoredResourceGroups": ["example.com"]}])
            arguments.setdefault("NodeResourcesFit", {}).update(ignored)
            needed.append(add_gpus)
        elif option == "weights":
            chosen = d.some(scorers, 1, 3)
            point = plugins.setdefault(d.rng.choice(["score", "multiPoint"]), {})
            point["enabled"] = [
                {"name": name} | ({"weight": d.rng.randint(1, 9)} if d.chance(0.85) else {}) for name in chosen
            ]
            if "score" in plugins and point is plugins["score"] and d.chance(0.3):
                point["disabled"] = [{"name": "*"}]
            needed.append(exercises[chosen[0]])
        elif option == "disabled":
            where = d.rng.choice(["score", "multiPoint", "filter"])
            name = d.rng.choice(scorers[:5] if where == "filter" else scorers)
            plugins.setdefault(where, {}).setdefault("disabled", [{"name": name}])
            needed.append(exercises[name])
        elif option == "added":
            arguments["NodeAffinity"] = {"addedAffinity": node_rules(d, required=0.6, preferred=0.7)}
            needed += d.some([node_affinity], 0, 1)
        elif option == "affinity":
            arguments["InterPodAffinity"] = {
                "hardPodAffinityWeight": d.rng.choice([0, 10, 100]),
                "ignorePreferredTermsOfExistingPods": d.chance(0.5),
            }
            needed.append(pod_affinity)
        else:
            constraints = spread_constraints(d, hard=0.4) if d.chance(0.85) else []
            arguments["PodTopologySpread"] = {"defaultingType": "List", "defaultConstraints": constraints}
            needed.append(default_spread)
    if d.family == "config":
        for feature in (resources, add_gpus, *FEATURES[1:]):
            if feature in needed:
                feature(d)
    profile: Json = {"schedulerName": "default-scheduler"}
    if d.chance(0.15):
        d.profiles.append(dict(profile))
        profile["schedulerName"] = d.probe["spec"]["schedulerName"] = "tuned"
    if plugins:
        profile["plugins"] = plugins
    if arguments:
        profile["pluginConfig"] = [{"name": name, "args": args} for name, args in arguments.items()]
    d.profiles.append(profile)


# In the order in which they compose: a later one builds on what an earlier one set.
FEATURES: list[Callable[[Draft], None]] = [
    resources,
    taints,
    node_affinity,
    ports,
    pod_affinity,
    spread,
    default_spread,
    images,
    volumes,
]
