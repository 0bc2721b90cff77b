"""Which pods depend on which ConfigMaps, Secrets and claims, so that a change wakes only them."""

from __future__ import annotations

from collections.abc import Callable

from harness.api import Api, direct
from harness.model.objects import Object

PodKey = tuple[str, str, str]
"""A node's name, and the namespace and name of a pod on it."""
_Source = tuple[str, str, str]


class Sources:
    """The objects that each pod has read. A kind is watched from the first time that a pod reads one of it."""

    def __init__(self, api: Api, on_change: Callable[[PodKey], None]) -> None:
        self._api = api
        self._on_change = on_change
        self._watched: set[str] = set()
        self._readers: dict[_Source, dict[PodKey, None]] = {}
        self._read: dict[PodKey, dict[_Source, None]] = {}

    def read(self, pod: PodKey, kind: str, name: str, *, namespace: str | None = None) -> Object | None:
        """Find an object, by default in the pod's namespace. The pod depends on it even if it is missing."""
        if kind not in self._watched:
            self._watched.add(kind)
            self._api.watch(kind, self._changed)
        if namespace is None:
            namespace = pod[1]
        source = kind, namespace, name
        self._readers.setdefault(source, {})[pod] = None
        self._read.setdefault(pod, {})[source] = None
        return self._api.find(kind, name, namespace) or direct.placeholder(self._api, kind, name, namespace)

    def forget(self, pod: PodKey) -> None:
        for source in self._read.pop(pod, ()):
            del self._readers[source][pod]
            if not self._readers[source]:
                del self._readers[source]

    def _changed(self, old: Object | None, new: Object | None) -> None:
        obj = new or old
        if obj is not None:
            for pod in self._readers.get((obj.kind, obj.namespace, obj.name), ()):
                self._on_change(pod)
