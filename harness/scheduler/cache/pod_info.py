"""`PodInfo`: a pod, with what the scheduler reads from it again and again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from harness.model.frozen import EMPTY, Json
from harness.model.objects import Key, Object
from harness.model.ports import host_ports
from harness.model.resizing import is_resizing, with_held_requests
from harness.model.resources import Amounts, pod_requests
from harness.model.service_accounts import without_token
from harness.scheduler.cache.requests import Quantities, requests_when_incoming, requests_when_placed
from harness.scheduler.cache.terms import AffinityTerm, affinity_terms

_COUNTED_FIELDS = ("containers", "initContainers", "overhead", "resources", "affinity", "volumes", "priority")


class PodInfo:
    """A pod as plugins get it. `pod["spec"]` reads from the object."""

    __slots__ = (
        "_is_resizing",
        "_state",
        "host_ports",
        "incoming_requests",
        "is_terminating",
        "key",
        "labels",
        "node_name",
        "object",
        "placed_requests",
        "priority",
        "requests",
        "terms",
        "volumes",
    )

    def __init__(self, pod: Object) -> None:
        metadata, spec = pod["metadata"], pod["spec"]
        self.object = pod
        self.key: Key = (metadata.get("namespace", ""), metadata.get("name", ""))
        self.labels: Json = metadata.get("labels") or EMPTY
        self.priority: int = spec.get("priority") or 0
        self.is_terminating = metadata.get("deletionTimestamp") is not None
        self.node_name: str = spec.get("nodeName") or ""
        """Where the pod is bound, or about to be."""
        counted = with_held_requests(pod) if self.node_name else pod
        self._is_resizing = counted is not pod
        requests = pod_requests(counted)
        self.requests: Amounts = Quantities(requests)
        """Millicores for cpu, and whole units for the rest."""
        self.incoming_requests = requests_when_incoming(counted, requests)
        self.placed_requests = requests_when_placed(counted, self.incoming_requests)
        self.host_ports = host_ports(pod)
        affinity = spec.get("affinity")
        self.terms: Sequence[AffinityTerm] = affinity_terms(affinity, self.key[0]) if affinity else ()
        self.volumes: Sequence[Json] = without_token(volumes) if (volumes := spec.get("volumes")) else ()
        """All but that of the service account's token, which has no bearing on where a pod can go."""
        self._state: dict[str, Any] | None = None

    @property
    def name(self) -> str:
        return self.key[1]

    @property
    def namespace(self) -> str:
        return self.key[0]

    @property
    def uid(self) -> str:
        return self.object.uid

    @property
    def annotations(self) -> Json:
        return self.object.annotations

    @property
    def state(self) -> dict[str, Any]:
        """The cycle state: plugins' notes, which last for one attempt. Use your plugin's name as the key."""
        if self._state is None:
            self._state = {}
        return self._state

    @state.setter
    def state(self, notes: dict[str, Any] | None) -> None:
        self._state = notes

    def counts_the_same_as(self, pod: Object) -> bool:
        """Whether another version of the pod takes the same room, and matches the same selectors."""
        metadata = pod["metadata"]
        spec = pod["spec"]
        own_spec = self.object["spec"]
        if (
            spec.get("nodeName") != self.node_name
            or (metadata.get("labels") or EMPTY) != self.labels
            or (metadata.get("deletionTimestamp") is not None) != self.is_terminating
            or self._is_resizing
            or is_resizing(pod)
        ):
            return False
        return spec is own_spec or [*map(spec.get, _COUNTED_FIELDS)] == [*map(own_spec.get, _COUNTED_FIELDS)]

    def __getitem__(self, field: str) -> Any:
        return self.object[field]

    def __contains__(self, field: str) -> bool:
        return field in self.object

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<PodInfo {self.namespace}/{self.name}>"
