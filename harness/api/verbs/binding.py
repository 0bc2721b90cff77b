"""Binding: giving a pod its node."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from harness.api import errors
from harness.api.call import Call, Result
from harness.api.kinds import Kind
from harness.api.options import WriteOptions
from harness.api.server import ApiServer
from harness.model.conditions import with_condition
from harness.model.frozen import EMPTY, FrozenDict, FrozenList
from harness.model.objects import Object, with_metadata

_PATH = "pods/binding"
_SCHEDULED = FrozenDict(type="PodScheduled", status="True")


@dataclass(slots=True)
class Binding:
    """The body of a call to `pods/binding`."""

    node: str
    annotations: Mapping[str, str]
    uid: str = ""
    """A precondition, as is `version`."""
    version: str | None = None


def bind(server: ApiServer, call: Call[WriteOptions]) -> Result:
    """Nobody comes to own what a binding sets."""
    kind, wanted = call.kind, call.body
    held = None if call.about is None else server.current(kind, call.about)
    server.check_namespace(kind, *call.key)
    pod = held or server.get(kind, call.key)
    if wanted.uid and wanted.uid != pod.uid:
        raise errors.replaced(kind, pod.name, wanted.uid, pod.uid)
    if wanted.version not in (None, pod["metadata"]["resourceVersion"]):
        raise errors.modified(kind, pod.name)
    bound = _bound(server, kind, pod, wanted.node, wanted.annotations)
    admitted = server.admit(call, "CREATE", bound, pod)
    if admitted is not None:
        # A step may have changed the node or the annotations, or written to the pod.
        added = {key: value for key, value in admitted.annotations.items() if pod.annotations.get(key) != value}
        node = admitted["spec"].get("nodeName", wanted.node)
        bound = _bound(server, kind, server.get(kind, call.key), node, {**wanted.annotations, **added})
    return Result(bound if call.options.dry_run else server.store.put(kind.resource, bound))


def _bound(server: ApiServer, kind: Kind, pod: Object, node: str, annotations: Mapping[str, str]) -> Object:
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
