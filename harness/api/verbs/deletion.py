"""Deletion: at once, after a grace period, or when the finalizers are gone."""

from __future__ import annotations

from harness.api import errors
from harness.api.call import Call, Result
from harness.api.definitions import Definitions
from harness.api.kinds import Kind
from harness.api.options import DeleteOptions
from harness.api.server import ApiServer, is_released
from harness.api.versions import stored_resource
from harness.model import pods
from harness.model.frozen import replace
from harness.model.objects import Object, is_terminating, key_of, with_metadata

_FINALIZER_OF_POLICY = {"Orphan": "orphan", "Foreground": "foregroundDeletion"}
_IMMORTAL = {
    "namespaces": (("default", "kube-system", "kube-public"), "this namespace may not be deleted"),
    "priorityclasses.scheduling.k8s.io": (
        ("system-node-critical", "system-cluster-critical"),
        "this is a system priority class and cannot be deleted",
    ),
}


def delete(server: ApiServer, call: Call[DeleteOptions]) -> Result:
    kind, name = call.kind, call.key[1]
    if kind.resource in _IMMORTAL and name in _IMMORTAL[kind.resource][0]:
        raise errors.forbidden(kind, name, _IMMORTAL[kind.resource][1])
    old = server.get(kind, call.key)
    check_preconditions(kind, old, call.options)
    if server.admit(call, "DELETE", old, old) is not None:
        old = server.get(kind, call.key)  # A step may have written to it.
    return delete_admitted(server, kind, old, call.options)


def delete_admitted(server: ApiServer, kind: Kind, old: Object, options: DeleteOptions) -> Result:
    """`old` is the current version. The result's value is the object as it now is, or as it last was."""
    new = _mark(server, kind, old, options)
    if new is not None and new != old:
        old = new if options.dry_run else server.put(kind, new)
    if kind.resource == Definitions.RESOURCE and not options.dry_run:
        _delete_custom_objects(server, old.name)
    if new is not None and not is_released(new):
        return Result(old)
    if options.dry_run:
        return Result(old, is_gone=True)
    server.remove(kind, key_of(old))
    return Result(with_metadata(old, resourceVersion=str(server.store.version)), is_gone=True)


def check_preconditions(kind: Kind, obj: Object, options: DeleteOptions) -> None:
    version = obj["metadata"]["resourceVersion"]
    if options.uid is not None and options.uid != obj.uid:
        if kind.resource in ("namespaces", Definitions.RESOURCE):
            raise errors.replaced(kind, obj.name, options.uid, obj.uid)
        why = f"the UID in the precondition ({options.uid}) does not match the UID in record ({obj.uid})"
        raise errors.conflict(
            kind, obj.name, f"{why}. The object might have been deleted and then recreated", kind.kind
        )
    if options.version is not None and options.version != version:
        why = (
            f"the ResourceVersion in the precondition ({options.version}) does not match the ResourceVersion in record"
        )
        raise errors.conflict(kind, obj.name, f"{why} ({version}). The object might have been modified", kind.kind)


def _delete_custom_objects(server: ApiServer, definition: str) -> None:
    kind = server.definitions.stored_kind(definition)
    for key in server.definitions.start_cleanup(definition):
        if kind is None:  # No client could ever remove a finalizer.
            server.store.remove(definition, key)
        else:
            delete_admitted(server, kind, server.get(kind, key), DeleteOptions())
    server.definitions.release_if_empty(definition)


def _mark(server: ApiServer, kind: Kind, old: Object, options: DeleteOptions) -> Object | None:
    """The object as it is stored while it waits, or `None` if it is removed without such a step."""
    now = server.runtime.clock.timestamp
    finalizers = _finalizers(kind, old, options.propagation)
    if kind.resource == "namespaces" and not (is_terminating(old) and is_released(old)):
        marked = with_metadata(old, deletionTimestamp=now, finalizers=finalizers or None)
        return old if is_terminating(old) else replace(marked, status=replace(old["status"], phase="Terminating"))
    if kind.resource == Definitions.RESOURCE and not is_terminating(old):
        return server.definitions.marked_for_cleanup(old)
    if kind.resource == "pods" and (not is_terminating(old) or old["metadata"].get("deletionGracePeriodSeconds")):
        return _mark_pod(server, old, options.grace_period, finalizers)
    if not finalizers:
        return None
    return _terminating(old, min(now, old["metadata"].get("deletionTimestamp", now)), 0, finalizers)


def _mark_pod(server: ApiServer, pod: Object, requested: int | None, finalizers: list[str]) -> Object:
    clock, metadata = server.runtime.clock, pod["metadata"]
    grace = 1 if requested is not None and requested < 0 else requested
    if not is_terminating(pod):
        grace = pods.first_grace_period(pod, grace)
        return _terminating(pod, clock.timestamp_in(min(grace, 2**33)), grace, finalizers)
    current = metadata["deletionGracePeriodSeconds"]
    if grace is None or grace >= current:
        return pod
    # A shorter period still counts from the first request.
    left = grace - current - clock.since(metadata["deletionTimestamp"])
    return _terminating(pod, clock.timestamp_in(max(left, 0)), grace if left >= 0 else min(grace, 1), finalizers)


def _terminating(obj: Object, deadline: str, grace: int, finalizers: list[str]) -> Object:
    generation = obj["metadata"].get("generation")
    return with_metadata(
        obj,
        deletionTimestamp=deadline,
        deletionGracePeriodSeconds=grace,
        finalizers=finalizers or None,
        generation=generation + 1 if generation and not is_terminating(obj) else generation,
    )


def _finalizers(kind: Kind, obj: Object, propagation: str | None) -> list[str]:
    """The object's finalizers, with the one that tells the garbage collector what to do with its dependents."""
    finalizers: list[str] = obj["metadata"].get("finalizers") or []
    if stored_resource(kind) == "events":
        return finalizers
    ours = _FINALIZER_OF_POLICY.values()
    if propagation is None:
        wanted = next((name for name in finalizers if name in ours), "orphan" if kind.orphans_by_default else None)
    else:
        wanted = _FINALIZER_OF_POLICY.get(propagation)
    result = [name for name in finalizers if name not in ours] + ([wanted] if wanted else [])
    return finalizers if sorted(result) == sorted(finalizers) else result
