"""Events that components report. They are ours and well-formed, so they go straight to the store."""

from harness.api.identity import Identities
from harness.api.store import Store
from harness.core.runtime import Runtime
from harness.model.frozen import FrozenDict
from harness.model.objects import Object


class Recorder:
    def __init__(self, runtime: Runtime, store: Store, identities: Identities) -> None:
        self._clock = runtime.clock
        self._store = store
        self._identities = identities

    def record(self, source: str, about: Object, type_: str, reason: str, message: str, field_path: str = "") -> None:
        now = self._clock.timestamp
        involved = {key: about["metadata"][key] for key in ("namespace", "name", "uid") if key in about["metadata"]}
        if field_path:
            involved["fieldPath"] = field_path
        event = Object(
            kind="Event",
            apiVersion="v1",
            metadata=FrozenDict(
                name=f"{about.name}.{self._store.version:016x}",
                namespace=about.namespace or "default",
                uid=self._identities.uid(),
                creationTimestamp=now,
            ),
            involvedObject=FrozenDict(involved, kind=about.kind, apiVersion=about["apiVersion"]),
            reason=reason,
            message=message,
            source=FrozenDict(component=source),
            firstTimestamp=now,
            lastTimestamp=now,
            count=1,
            type=type_,
        )
        self._store.put("events", event)
