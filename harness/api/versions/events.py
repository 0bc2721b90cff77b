"""Events of the core group and of `events.k8s.io` are the same objects, under different field names."""

from __future__ import annotations

from harness.model.frozen import Json

_NEW_NAMES = {
    "involvedObject": "regarding",
    "message": "note",
    "reportingComponent": "reportingController",
    "source": "deprecatedSource",
    "firstTimestamp": "deprecatedFirstTimestamp",
    "lastTimestamp": "deprecatedLastTimestamp",
    "count": "deprecatedCount",
}
_CORE_NAMES = {new: core for core, new in _NEW_NAMES.items()}


def from_core(event: Json) -> Json:
    return {_NEW_NAMES.get(key, key): value for key, value in event.items()}


def to_core(event: Json) -> Json:
    return {_CORE_NAMES.get(key, key): value for key, value in event.items()}
