"""Queueing hints: the events in the cluster that may help an unschedulable pod, so that no other wakes it."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from enum import StrEnum
from typing import Any, NamedTuple

from harness.model.selectors import EVERYTHING, Selector


class ClusterEvent(StrEnum):
    """A kind of change in the cluster."""

    NODE_ADDED = "a node was added"
    NODE_REMOVED = "a node was removed"
    NODE_LABELS = "a node's labels changed"
    NODE_TAINTS = "a node's taints changed, or it was uncordoned"
    NODE_ROOM = "a node's allocatable changed"
    POD_PLACED = "a pod came to a node, or got new labels there"
    POD_LEFT = "a pod left a node, or lost its labels"
    ROOM_FREED = "a pod gave up some or all of its room"
    STORAGE = "a volume, a claim, a storage class or a CSI object changed"
    NAMESPACE = "a namespace's labels changed"
    REACTORS = "reactors were added, removed or used up"
    ANYTHING = "a node or a pod changed in any way"


class QueueingHint(NamedTuple):
    """A condition under which an event may help a pod.

    Pods with equal hints share one check, so an event costs the same however many of them there are.
    """

    event: ClusterEvent
    selector: Selector = EVERYTHING
    """The labels that the changed object must have."""
    test: Callable[[Any, Any], bool] | None = None
    """Gets the changed object and `about`, and says whether the change may help."""
    about: Hashable = None
