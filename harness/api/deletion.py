"""Deletion: at once, after a grace period, or when the finalizers are gone."""

from harness.api.kinds import Kind
from harness.api.server import Server, is_released
from harness.model import pods
from harness.model.objects import Key, Object, is_terminating, key_of, with_metadata

_FINALIZER_OF_POLICY = {"Orphan": "orphan", "Foreground": "foregroundDeletion"}


def delete(
    server: Server, kind: Kind, key: Key, grace_period: int | None = None, propagation: str | None = None
) -> Object:
    """Returns the object as it now is, or as it last was."""
    old = server.get(kind, key)
    grace = _grace_period(old, grace_period)
    if is_terminating(old) and grace >= old["metadata"].get("deletionGracePeriodSeconds", 0):
        return old
    finalizers = list(old["metadata"].get("finalizers") or ())
    if (finalizer := _FINALIZER_OF_POLICY.get(propagation or "")) and finalizer not in finalizers:
        finalizers.append(finalizer)
    new = with_metadata(
        old,
        deletionTimestamp=server.runtime.clock.timestamp_in(grace),
        deletionGracePeriodSeconds=grace,
        finalizers=finalizers or None,
    )
    if is_released(new):
        server.store.remove(kind.resource, key_of(old))
        return old
    return server.store.put(kind.resource, new)


def _grace_period(obj: Object, requested: int | None) -> int:
    if obj.kind != "Pod" or not pods.node_name(obj) or pods.is_finished(obj):
        return 0
    return obj["spec"].get("terminationGracePeriodSeconds", 30) if requested is None else requested
