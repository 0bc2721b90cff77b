"""The resource metrics API, which `kubectl top` reads. Its objects are worked out on request, and never stored."""

from __future__ import annotations

from fractions import Fraction

from harness.api.call import Call, Result
from harness.api.indexers import by_node
from harness.api.kinds import Kind
from harness.api.query import Query
from harness.api.selection import selection_of
from harness.api.server import ApiServer
from harness.core.errors import NotFound
from harness.model.conditions import condition_of
from harness.model.frozen import Json, dig
from harness.model.objects import Object, as_object
from harness.model.quantity import format_quantity
from harness.model.resources import Amounts

_VERSION = "metrics.k8s.io/v1beta1"
_OF_NODES = Kind(_VERSION, "NodeMetrics", "nodes", namespaced=False)
_OF_PODS = Kind(_VERSION, "PodMetrics", "pods")
KINDS = (_OF_NODES, _OF_PODS)


def get(server: ApiServer, call: Call[Query]) -> Result:
    subject = server.find(_subject_kind(server, call), call.key)
    measured = None if subject is None else _measure(server, subject)
    if measured is None:
        details = {"name": call.key[1], "group": call.kind.group, "kind": call.kind.plural}
        raise NotFound(f'{call.kind.resource} "{call.key[1]}" not found', details=details)
    return Result(measured)


def list_all(server: ApiServer, call: Call[Query]) -> Result:
    kind = _subject_kind(server, call)
    subjects = selection_of(kind, call.key, call.options).in_table(server.store.table(kind.resource))
    return Result([measured for subject in subjects if (measured := _measure(server, subject)) is not None])


def _subject_kind(server: ApiServer, call: Call[Query]) -> Kind:
    return server.kinds.named("Pod" if call.kind is _OF_PODS else "Node")


def _measure(server: ApiServer, subject: Object) -> Object | None:
    figures: Json
    if subject.kind == "Pod":
        if (usage := server.usage(subject)) is None:
            return None
        figures = {"containers": [{"name": name, "usage": _quantities([used])} for name, used in usage.items()]}
    elif dig(condition_of(subject, "Ready"), ("status",)) == "Unknown":
        return None
    else:
        pods = server.store.table("pods").index(by_node)[subject.name]
        figures = {"usage": _quantities([used for pod in pods for used in (server.usage(pod) or {}).values()])}
    now = server.runtime.clock.timestamp
    metadata = {key: subject["metadata"][key] for key in ("name", "namespace", "labels") if key in subject["metadata"]}
    head = {"kind": f"{subject.kind}Metrics", "apiVersion": _VERSION}
    return as_object(
        {**head, "metadata": {**metadata, "creationTimestamp": now}, "timestamp": now, "window": "15s", **figures}
    )


def _quantities(parts: list[Amounts]) -> Json:
    return {
        "cpu": format_quantity(Fraction(sum(part["cpu"] for part in parts), 1000)),
        "memory": format_quantity(sum(part["memory"] for part in parts), "binary"),
    }
