"""Expectations about the objects in a cluster."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from harness.cluster import Cluster, wiring_of
from harness.model import pods
from harness.model.conditions import holds
from harness.model.frozen import Json
from harness.model.objects import Object, full_name, is_terminating
from harness.report.states import present_obstacles, why_pending
from harness.scenario import shapes
from harness.scenario.counts import Count
from harness.scenario.field_paths import check_paths, differences
from harness.scenario.shapes import FLAG, NATURAL, TEXT, record

_MOST_LISTED = 8
_TOPOLOGY_KEYS = {"zone": "topology.kubernetes.io/zone", "region": "topology.kubernetes.io/region"}

_SELECTION = {
    "name": TEXT,
    "namespace": TEXT,
    "labels": shapes.SELECTOR,
    "fields": TEXT | {"format": "field-selector"},
    "terminating": FLAG,
}
_CLAIMS = {
    "count": shapes.COUNT,
    "has": shapes.MAPPING | {"description": "Fields by path, such as status.readyReplicas"},
}
_SPREAD = record("over", over=TEXT, max_skew=NATURAL, domains=shapes.COUNT, each=shapes.COUNT) | {"minProperties": 2}

OBJECTS = record("kind", kind=TEXT, **_SELECTION, **_CLAIMS)
NODES = record(**_SELECTION, ready=FLAG, **_CLAIMS)
PODS = record(
    **_SELECTION,
    phase=shapes.one_of("Pending", "Running", "Succeeded", "Failed"),
    ready=FLAG,
    node=TEXT,
    node_labels=shapes.SELECTOR,
    **_CLAIMS,
    spread=_SPREAD,
    why_pending=TEXT | {"description": "Part of the reason, as a glob"},
)


def check_objects(cluster: Cluster, kind: str, spec: Json) -> str | None:
    """What is not as expected, if anything. The keys of the selection choose objects, and the others make claims."""
    schema = wiring_of(cluster).api.kinds.named(kind).schema
    check_paths(schema, spec.get("has", {}))
    candidates = cluster.list(kind, spec.get("namespace"), spec.get("labels"), spec.get("fields"))
    candidates = [obj for obj in candidates if fnmatchcase(obj.name, spec.get("name", "*"))]
    tests = _state_tests(cluster, spec)
    chosen = [obj for obj in candidates if all(test(obj) for test in tests)]
    criteria = ", ".join(
        f"{key}: {_plain(value)}"
        for key, value in spec.items()
        if key not in ("kind", "spread", "why_pending", *_CLAIMS)
    )
    subject = f"{kind} with {{{criteria}}}" if criteria else kind
    count = Count.of(spec.get("count"))
    if len(chosen) not in count:
        others = (
            [obj for obj in candidates if not all(test(obj) for test in tests)] if candidates else cluster.list(kind)
        )
        listings = _listing(cluster, "matched", chosen) + _listing(cluster, "others", others)
        return f"expected {count} {subject}, found {len(chosen)}{listings}"
    for obj in chosen:
        if found := next(differences(obj, schema, spec.get("has", {})), None):
            return f"{obj.kind} {full_name(obj)}: {found}"
        if "why_pending" in spec and not _is_pending_for(cluster, obj, f"*{spec['why_pending']}*"):
            return f'expected {full_name(obj)} to be Pending for "{spec["why_pending"]}", found {_state(cluster, obj)}'
    return _check_spread(cluster, chosen, spec["spread"]) if "spread" in spec else None


def _state_tests(cluster: Cluster, spec: Json) -> list[Callable[[Object], bool]]:
    suitable = {node.name for node in cluster.list("Node", labels=spec["node_labels"])} if "node_labels" in spec else ()
    tests: dict[str, Callable[[Object], bool]] = {
        "terminating": lambda obj: is_terminating(obj) == spec["terminating"],
        "phase": lambda pod: pods.phase(pod) == spec["phase"],
        "ready": lambda obj: holds(obj, "Ready") == spec["ready"],
        "node": lambda pod: bool(pods.node_name(pod)) and fnmatchcase(pods.node_name(pod), spec["node"]),
        "node_labels": lambda pod: pods.node_name(pod) in suitable,
    }
    return [test for key, test in tests.items() if key in spec]


def _check_spread(cluster: Cluster, chosen: Sequence[Object], spec: Json) -> str | None:
    """How the pods' spread is not as expected, if so. A domain with no pod counts too: its skew matters most."""
    over = spec["over"]
    key = _TOPOLOGY_KEYS.get(over) or over
    domain_of = {node.name: node.name if over == "node" else node.labels.get(key) for node in cluster.list("Node")}
    counts = Counter({domain: 0 for domain in domain_of.values() if domain is not None})
    if not counts:
        return f"expected a spread over {over}, but no node has the label {key}"
    counts.update(domain for pod in chosen if (domain := domain_of.get(pods.node_name(pod))) is not None)
    used = sum(count > 0 for count in counts.values())
    found = ", ".join(f"{domain}: {count}" for domain, count in sorted(counts.items()))
    if max(counts.values()) - min(counts.values()) > spec.get("max_skew", len(chosen)):
        return f"expected a skew of at most {spec['max_skew']} over {over}, found {found}"
    if "domains" in spec and used not in Count.of(spec["domains"]):
        return f"expected pods in {Count.of(spec['domains'])} of the domains of {over}, found {found}"
    if "each" in spec and any(count not in Count.of(spec["each"]) for count in counts.values()):
        return f"expected {Count.of(spec['each'])} in each {over}, found {found}"
    return None


def _is_pending_for(cluster: Cluster, pod: Object, glob: str) -> bool:
    if pods.phase(pod) != "Pending":
        return False
    return fnmatchcase(why_pending(pod), glob) or fnmatchcase(_cause(cluster, pod), glob)


def _cause(cluster: Cluster, pod: Object) -> str:
    """Why it is Pending. Of a volume that can't be mounted only an Event tells."""
    return why_pending(pod, present_obstacles(wiring_of(cluster).api).get(pod.uid, ""))


def _listing(cluster: Cluster, label: str, objects: Sequence[Object]) -> str:
    lines = [f"{full_name(obj)}  {_state(cluster, obj)}".rstrip() for obj in objects[:_MOST_LISTED]]
    if len(objects) > _MOST_LISTED:
        lines.append(f"and {len(objects) - _MOST_LISTED} more")
    return "".join(f"\n  {'' if index else label:<7}  {line}" for index, line in enumerate(lines))


def _state(cluster: Cluster, obj: Object) -> str:
    words = ["terminating"] if is_terminating(obj) else []
    if obj.kind == "Pod" and pods.phase(obj) == "Pending":
        words.append(f"Pending: {_cause(cluster, obj)}")
    elif obj.kind == "Pod":
        words.append(f"{pods.phase(obj)} on {pods.node_name(obj)}")
        if not pods.is_ready(obj):
            words.append("not ready")
    elif obj.kind == "Node":
        words.append("ready" if holds(obj, "Ready") else "not ready")
    return ", ".join(words)


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
