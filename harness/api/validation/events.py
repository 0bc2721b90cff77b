"""The rules of Events, in the core group and in `events.k8s.io`."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.validation.causes import Cause, Causes, invalid, missing
from harness.api.validation.checks import holds, immutable, required, struct
from harness.api.validation.metadata import Rules
from harness.api.validation.names import path_segment, qualified_name
from harness.model.frozen import Json


def _event(event: Json) -> Iterator[Cause]:
    """Of the core group. One with an `eventTime` is held to the rules of the newer API."""
    namespace, about = event["metadata"].get("namespace"), event["involvedObject"].get("namespace", "")
    if "eventTime" in event:
        is_misplaced = not about and namespace not in ("default", "kube-system")
        yield from _reporter(event)
    else:
        is_misplaced = (about or "default") != namespace
    if is_misplaced:
        yield invalid("involvedObject.namespace", about, "does not match event.namespace")


_short = holds(lambda text: len(text) <= 128, "can have at most 128 characters")
_reporter = struct(
    reportingComponent=lambda name: [*([] if name else [missing("")]), *qualified_name(name)],
    reportingInstance=required(_short),
    action=required(_short),
    reason=required(_short),
    message=holds(lambda text: len(text) <= 1024, "can have at most 1024 characters"),
)
EVENT = Rules(_event, name=path_segment, allows_bare_finalizers=True)


_DEPRECATED = {
    key: f"deprecated{key[0].upper()}{key[1:]}" for key in ("firstTimestamp", "lastTimestamp", "count", "source")
}


def _as_core_event(event: Json) -> Json:
    renamed = {"regarding": "involvedObject", "note": "message", "reportingController": "reportingComponent"}
    renamed |= {theirs: ours for ours, theirs in _DEPRECATED.items()}
    return {"reportingComponent": "", **{renamed.get(key, key): value for key, value in event.items()}}


def _event_v1(event: Json) -> Causes:
    return [
        cause._replace(field=cause.field.replace("Component", "Controller")) for cause in _event(_as_core_event(event))
    ]


def _new_event(event: Json) -> Iterator[Cause]:
    if "eventTime" not in event:
        yield missing("eventTime")
    if event.get("type") not in ("Normal", "Warning"):
        yield invalid("type", "", f"has invalid value: {event.get('type', '')}")
    for field, name in _DEPRECATED.items():
        if event.get(name):
            yield invalid(field, "", "needs to be unset")


def _event_change(new: Json, old: Json) -> Causes:
    fixed = (
        "involvedObject",
        "reason",
        "message",
        "type",
        "eventTime",
        "action",
        "related",
        "reportingInstance",
        *_DEPRECATED,
    )
    return [*immutable(*fixed)(_as_core_event(new), _as_core_event(old)), *immutable("reportingController")(new, old)]


_series = struct(
    count=lambda count: [invalid("", "", "should be at least 2")] * (count < 2), lastObservedTime=required()
)
EVENT_V1 = Rules(struct(_event_v1, series=_series), _event_change, _new_event)
