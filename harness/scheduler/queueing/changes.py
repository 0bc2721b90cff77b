"""What an edit of a node or a pod means to the pods that are unschedulable."""

from __future__ import annotations

from collections.abc import Iterator

from harness.model.nodes import is_cordoned
from harness.model.objects import Object, is_terminating
from harness.model.pods import is_finished, node_name, nominated_node
from harness.model.resizing import is_resizing, with_held_requests
from harness.model.resources import allocatable, pod_requests
from harness.model.taints import taints_of
from harness.scheduler.framework.hints import ClusterEvent

Events = Iterator[tuple[ClusterEvent, Object | None]]
"""Each event with the version of the object that it is about."""


def node_changes(old: Object | None, new: Object | None) -> Events:
    yield ClusterEvent.ANYTHING, None
    if old is None or new is None:
        yield ClusterEvent.NODE_ADDED if new else ClusterEvent.NODE_REMOVED, new or old
        return
    if old.labels != new.labels:
        yield ClusterEvent.NODE_LABELS, new
    if taints_of(old) != taints_of(new) or (is_cordoned(old) and not is_cordoned(new)):
        yield ClusterEvent.NODE_TAINTS, new
    if allocatable(old) != allocatable(new):
        yield ClusterEvent.NODE_ROOM, new


def pod_changes(old: Object | None, new: Object | None) -> Events:
    if old is None or new is None or node_name(new) or not _is_report(old, new):
        yield ClusterEvent.ANYTHING, None
    was, now = _if_placed(old), _if_placed(new)
    if was is not None and now is not None and (was.uid, node_name(was)) == (now.uid, node_name(now)):
        if was.labels != now.labels:
            yield ClusterEvent.POD_LEFT, was
            yield ClusterEvent.POD_PLACED, now
        may_differ = was["spec"] is not now["spec"] or is_resizing(was)
        if may_differ and pod_requests(with_held_requests(was)) != pod_requests(with_held_requests(now)):
            yield ClusterEvent.ROOM_FREED, was
        return
    if was is not None:
        yield from departure(was)
    if now is not None:
        yield ClusterEvent.POD_PLACED, now


def overlooked_pod_changes(old: Object | None, new: Object | None) -> Events:
    """Those that may help, but that the real scheduler only finds when it sweeps its unschedulable pods."""
    if old is not None and new is not None and node_name(old) and is_terminating(new) and not is_terminating(old):
        yield ClusterEvent.POD_LEFT, old


def ends_nomination(old: Object, new: Object | None) -> bool:
    """Whether room that was held for the pod is free again."""
    held = "" if node_name(old) else nominated_node(old)
    return bool(held) and (new is None or is_finished(new) or held != (node_name(new) or nominated_node(new)))


def departure(pod: Object | None) -> Events:
    yield ClusterEvent.ROOM_FREED, pod
    yield ClusterEvent.POD_LEFT, pod


def _if_placed(pod: Object | None) -> Object | None:
    return pod if pod is not None and node_name(pod) and not is_finished(pod) else None


def _is_report(old: Object, new: Object) -> bool:
    """Whether only the status changed. If a failure's report woke other pods, two could keep each other awake."""
    return old["spec"] == new["spec"] and old.labels == new.labels and old.annotations == new.annotations
