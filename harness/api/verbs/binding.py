"""Binding: giving a pod its node."""

from collections.abc import Mapping
from functools import lru_cache

from harness.api import errors
from harness.api.kinds import Kind
from harness.api.options import WriteOptions
from harness.api.server import Server
from harness.model.conditions import with_condition
from harness.model.frozen import EMPTY, FrozenDict, FrozenList
from harness.model.objects import Object, key_of, with_metadata

_PATH = "pods/binding"
_SCHEDULED = FrozenDict(type="PodScheduled", status="True")


def bind(
    server: Server, kind: Kind, pod: Object, node: str, options: WriteOptions, annotations: Mapping[str, str] = EMPTY
) -> Object:
    """`pod` is the current version. Nobody comes to own what a binding sets."""
    server.check_namespace(kind, *key_of(pod))
    bound = _bound(server, kind, pod, node, annotations)
    if _PATH in server.mutating_admission or _PATH in server.validating_admission:
        server.mutated(kind, bound, pod, "binding", options)
        server.admit(kind, bound, pod, "binding", options)
        # A step may have written to the pod.
        bound = _bound(server, kind, server.get(kind, key_of(pod)), node, annotations)
    return bound if options.dry_run else server.store.put(kind.resource, bound)


def _bound(server: Server, kind: Kind, pod: Object, node: str, annotations: Mapping[str, str]) -> Object:
    spec, status = pod["spec"], pod.get("status", EMPTY)
    if "deletionTimestamp" in pod["metadata"]:
        raise _refusal(kind, pod, "is being deleted, cannot be assigned to a host")
    if "nodeName" in spec:
        raise _refusal(kind, pod, f'is already assigned to node "{spec["nodeName"]}"')
    if "schedulingGates" in spec:
        raise _refusal(kind, pod, "has non-empty .spec.schedulingGates")
    if annotations:
        pod = with_metadata(pod, annotations={**pod.annotations, **annotations})
    now = server.runtime.clock.timestamp
    conditions = with_condition(status["conditions"], _SCHEDULED, now) if "conditions" in status else _first(now)
    return Object(pod, spec=FrozenDict(spec, nodeName=node), status=FrozenDict(status, conditions=conditions))


@lru_cache(maxsize=16)
def _first(now: str) -> FrozenList:
    return with_condition((), _SCHEDULED, now)


def _refusal(kind: Kind, pod: Object, why: str) -> Exception:
    return errors.conflict(kind, pod.name, f"pod {pod.name} {why}", _PATH)
