"""Cases about other pods: affinity and topology spread."""

from __future__ import annotations

from collections.abc import Sequence

from tests.real.scheduler.cases.drafts import (
    APPS,
    HOSTNAME,
    NAMESPACES,
    PREFERRED,
    RACK,
    REQUIRED,
    ZONE,
    Draft,
    Json,
    container,
    labels_of,
    manifest,
    name_of,
    requirement,
)


def pod_selector(d: Draft, app: str) -> Json:
    return d.rng.choice(
        [
            *[{"matchLabels": {"app": app}}] * 6,
            {"matchExpressions": [requirement("app", "In", *sorted({app, d.rng.choice(APPS)}))]},
            {"matchLabels": {"app": app}, "matchExpressions": [requirement("tier", "Exists")]},
            {"matchExpressions": [requirement("app", "NotIn", d.rng.choice(APPS))]},
            {"matchExpressions": [requirement("tier", "DoesNotExist")]} if d.chance(0.5) else {},
        ]
    )


def add_pod_term(d: Draft, pod: Json, side: str, required: bool, app: str) -> None:
    term: Json = {"topologyKey": d.rng.choice([HOSTNAME, HOSTNAME, ZONE, ZONE, RACK])}
    if d.chance(0.97):
        term["labelSelector"] = pod_selector(d, app)
        if d.chance(0.18):
            term[d.rng.choice(["matchLabelKeys", "matchLabelKeys", "mismatchLabelKeys"])] = ["revision"]
    if d.chance(0.2):
        term["namespaces"] = d.some(list(NAMESPACES), 1, 3)
    if d.chance(0.2):
        term["namespaceSelector"] = d.rng.choice(
            [
                {},
                {"matchLabels": {"team": "retail"}},
                {"matchLabels": {"env": "prod"}},
                {"matchExpressions": [requirement("kubernetes.io/metadata.name", "NotIn", "data")]},
            ]
        )
    rules = pod["spec"].setdefault("affinity", {}).setdefault(side, {})
    if required:
        rules.setdefault(REQUIRED, []).append(term)
    else:
        weighted = {"weight": d.rng.choice([1, 5, 10, 29, 50, 100]), "podAffinityTerm": term}
        rules.setdefault(PREFERRED, []).append(weighted)


def marked_term(label: str, topology_key: str) -> Json:
    return {"labelSelector": {"matchLabels": {label: "true"}}, "topologyKey": topology_key}


def pod_affinity(d: Draft) -> None:  # noqa: C901 - a flat list of twists
    sides = ["podAffinity", "podAntiAffinity"]
    apps = [d.app, d.rng.choice(APPS)]
    for _ in range(d.rng.randint(2, 10)):
        d.add_pod(app=d.rng.choice(apps), namespace=d.rng.choice(list(NAMESPACES)) if d.chance(0.3) else "")
    if d.chance(0.3):
        d.drop_label(d.rng.choice([ZONE, RACK]), 0.3)
    symmetric = d.chance(0.6)
    for pod in d.some(d.pods, 1, 5) if symmetric else ():
        add_pod_term(d, pod, d.rng.choice(sides), d.chance(0.4), d.app)
    for _ in range(d.rng.randint(0 if symmetric else 1, 3)):
        add_pod_term(d, d.probe, d.rng.choice(sides), d.chance(0.25), d.rng.choice(apps))
    twist = d.rng.choice(["pioneer", "two terms", "repelled", "percent", *[""] * 5])
    key = d.rng.choice([HOSTNAME, ZONE])
    if twist == "pioneer":  # the first pod of a group that wants to be near itself
        labels_of(d.probe)["app"] = "pioneer"
        add_pod_term(d, d.probe, "podAffinity", True, "pioneer")
    elif twist == "two terms":  # met by one pod on some nodes, and by two different pods on others
        for node in d.nodes:
            for marks in d.rng.choice([[["fast", "near"]], [["fast"], ["near"]]]):
                if pod := d.add_pod(node):
                    labels_of(pod).update(dict.fromkeys(marks, "true"))
        terms = [marked_term(mark, key) for mark in ("fast", "near")]
        d.probe["spec"].setdefault("affinity", {})["podAffinity"] = {REQUIRED: terms}
    elif twist == "repelled":
        labels_of(d.probe)["loud"] = "true"
        for node in d.some(d.nodes, 1, 8):
            if pod := d.add_pod(node):
                pod["spec"]["affinity"] = {"podAntiAffinity": {REQUIRED: [marked_term("loud", key)]}}
    elif twist == "percent" and d.family == "pod-affinity":  # ratios that floating point rounds down
        for pod in d.pods:
            pod["spec"].pop("affinity", None)
        terms = []
        for node, weight in zip(d.nodes, [100, d.rng.choice([29, 57, 58])], strict=False):
            if pod := d.add_pod(node):
                labels_of(pod)[f"mark-{weight}"] = "true"
                terms.append({"weight": weight, "podAffinityTerm": marked_term(f"mark-{weight}", HOSTNAME)})
        d.probe["spec"]["affinity"] = {"podAffinity": {PREFERRED: terms}}


def add_siblings(d: Draft, left_out: Sequence[Json] = ()) -> None:
    """Pods like the probe: either at least one on every node that is not left out, or in a few heaps."""
    usable = [node for node in d.nodes if node not in left_out] or d.nodes
    if d.chance(0.6):
        homes = usable + d.rng.choices(usable, k=d.rng.randint(0, 5))
    else:
        homes = d.rng.choices(d.some(d.nodes, 1, 12), k=d.rng.randint(2, 12))
    for node in homes:
        pod = d.add_pod(node, app=d.app, namespace="data" if d.chance(0.07) else "")
        if pod and d.chance(0.06):
            d.terminating.add(name_of(pod))


def add_owners(d: Draft) -> None:
    """A controller or Services that select the probe, which makes the default spread constraints apply."""
    own = {key: labels_of(d.probe)[key] for key in ("app", "revision")}
    kind = d.rng.choice(["ReplicaSet", "ReplicaSet", "ReplicaSet", "StatefulSet", "ReplicationController", ""])
    if kind:
        version = "v1" if kind == "ReplicationController" else "apps/v1"
        labels = own if d.chance(0.6) else {"app": own["app"]}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [container("main", "web:stable")]}}
        spec: Json = {"selector": labels if version == "v1" else {"matchLabels": labels}, "template": template}
        d.others.append(manifest(version, kind, "owner", d.namespace, spec=spec))
        if d.chance(0.9):
            reference = {"apiVersion": version, "kind": kind, "name": "owner", "controller": d.chance(0.92)}
            d.probe["metadata"]["ownerReferences"] = [reference]
    selectors = [{"app": own["app"]}, {"app": own["app"]}, {"revision": own["revision"]}, {"app": "db"}]
    for index, selector in enumerate(d.some(selectors, 0 if kind else 1, 2)):
        spec = {"clusterIP": "None", "selector": selector, "ports": [{"port": 80}]}
        d.others.append(manifest("v1", "Service", f"service-{index + 1}", d.namespace, spec=spec))


def spread_constraints(d: Draft, hard: float) -> list[Json]:
    return [
        {
            "maxSkew": d.rng.choice([1, 1, 1, 2, 3]),
            "topologyKey": key,
            "whenUnsatisfiable": "DoNotSchedule" if d.chance(hard) else "ScheduleAnyway",
        }
        for key in d.some([ZONE, HOSTNAME, RACK], 1, 3)
    ]


def spread(d: Draft) -> None:
    barred = d.some(d.nodes, 1, max(1, len(d.nodes) // 3)) if d.chance(0.55) else []
    add_siblings(d, left_out=barred)
    constraints = spread_constraints(d, hard=d.rng.choice([0, 0.5, 1, 1]) if d.family == "spread" else 0.3)
    if d.chance(0.45):
        d.drop_label(d.rng.choice(constraints)["topologyKey"], 0.25)
    for constraint in constraints:
        if d.chance(0.97):
            constraint["labelSelector"] = pod_selector(d, d.app)
            if d.chance(0.2):
                constraint["matchLabelKeys"] = d.some(["revision", "absent"], 1, 2)
        if constraint["whenUnsatisfiable"] == "DoNotSchedule" and d.chance(0.3):
            constraint["minDomains"] = d.rng.randint(2, 6)
        for policy in ("nodeAffinityPolicy", "nodeTaintsPolicy"):
            if d.chance(0.55):
                constraint[policy] = d.rng.choice(["Honor", "Ignore"])
    d.probe["spec"]["topologySpreadConstraints"] = constraints
    if d.chance(0.15):
        labels_of(d.probe)["app"] = "outsider"
    if barred and d.chance(0.5):
        for node in barred:
            labels_of(node)["pool"] = "reserved"
        terms = [{"matchExpressions": [requirement("pool", "NotIn", "reserved")]}]
        d.probe["spec"].setdefault("affinity", {}).setdefault("nodeAffinity", {}).setdefault(
            REQUIRED, {"nodeSelectorTerms": terms}
        )
    else:
        for node in barred:
            node["spec"].setdefault("taints", []).append({"key": "reserved", "effect": "NoSchedule"})


def default_spread(d: Draft) -> None:
    add_siblings(d)
    add_owners(d)
    if d.chance(0.55):
        d.drop_label(d.rng.choice([ZONE, ZONE, ZONE, HOSTNAME]), d.rng.choice([0.3, 0.3, 0.5, 1]))
    if d.chance(0.2):
        d.probe["spec"].setdefault("nodeSelector", {"kubernetes.io/arch": "amd64"})
