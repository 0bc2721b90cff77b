"""`Handle`: a plugin's way to the cluster and to the scheduler."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, Self

from harness.api import Api
from harness.model.frozen import Json
from harness.model.objects import Key, key_of
from harness.scheduler.cache.cache import Cache
from harness.scheduler.cache.node_info import NodeInfo
from harness.scheduler.cache.pod_info import PodInfo
from harness.scheduler.cache.table import NodeTable
from harness.scheduler.cache.waiting import WaitingPod


class Handle:
    """What a plugin may see of the scheduler, and ask of it.

    Plugins have it as `self.handle`, and reactors as `action.handle`.
    """

    def __init__(self, api: Api, cache: Cache, wake: Callable[[str | None, Iterable[Key] | None], object]) -> None:
        self.api = api
        """Reads from the store, and writes as the actor `scheduler`."""
        self.dry_run = False
        """True during `explain`, whose writes are undone. A plugin should then leave its own state alone too."""
        self.on_release: list[Callable[[], object]] = []
        """Called when an assumed pod gives up its node without being bound."""
        self._cache = cache
        self._wake = wake

    @property
    def now(self) -> datetime:
        return self.api.clock.now

    @property
    def nodes(self) -> NodeTable:
        """All nodes. From `pre_filter` to `score`, they stay as they were when the attempt began."""
        return self._cache.current().table

    def node(self, name: str) -> NodeInfo | None:
        return self._cache.current().node(name)

    @property
    def assumed_pods(self) -> list[PodInfo]:
        """Pods that count on their `node_name`, but are not bound yet."""
        stored = self.api.objects("Pod")
        return [
            pod for key, pod in self._cache.assumed.items() if key in stored and not stored[key]["spec"].get("nodeName")
        ]

    @property
    def nominated_pods(self) -> list[PodInfo]:
        """Pods for which preemption is making room on their `node_name`."""
        cache = self._cache.current()
        return [pod for key, pod in cache.nominated.items() if key not in cache.assumed]

    @property
    def waiting_pods(self) -> list[WaitingPod]:
        """In the order in which they began to wait. A dry run sees none, so that it can disturb none."""
        return [] if self.dry_run else list(self._cache.waiting.values())

    def waiting_pod(self, key: Key) -> WaitingPod | None:
        """Not public: one waiting pod, by its namespace and name."""
        return self._cache.waiting.get(key)

    def wake(
        self, pods: PodInfo | Json | Iterable[PodInfo | Json] | None = None, *, refused_by: str | None = None
    ) -> None:
        """Retry unschedulable pods: these, or those that a plugin refused, or all. Safe in a watch handler."""
        if isinstance(pods, (PodInfo, Mapping)):
            pods = [pods]
        if not self.dry_run:
            self._wake(refused_by, None if pods is None else [*map(_key, pods)])

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def _key(pod: object) -> Key:
    if isinstance(pod, PodInfo):
        return pod.key
    if isinstance(pod, Mapping):
        return key_of(pod)
    raise TypeError(f"wake takes pods, as PodInfo or as stored objects, got {pod!r}")
