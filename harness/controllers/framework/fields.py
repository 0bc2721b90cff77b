"""Reading and building the fields that objects of many kinds have."""

from __future__ import annotations

from typing import Any

from harness.core.errors import ApiError, Failure
from harness.model.frozen import EMPTY, FrozenDict, Json
from harness.model.objects import Object


def status_of(obj: Json) -> FrozenDict:
    return obj.get("status") or EMPTY


def omit_empty(**fields: Any) -> dict[str, Any]:
    """The fields without those that are zero or empty, as the API leaves those out."""
    return {key: value for key, value in fields.items() if value}


def generation(obj: Json) -> int:
    return obj["metadata"].get("generation") or 0


def by_age(obj: Object) -> tuple[str, str]:
    """A sort key: the oldest first."""
    return obj["metadata"].get("creationTimestamp") or "", obj.name


def message_of(failure: Failure) -> str:
    """A failure's text, as conditions and Events quote it."""
    return failure.message if isinstance(failure, ApiError) else str(failure)


def reference_to(obj: Object) -> FrozenDict:
    """An ObjectReference to the object."""
    return FrozenDict(
        kind=obj.kind,
        namespace=obj.namespace,
        name=obj.name,
        uid=obj.uid,
        apiVersion=obj["apiVersion"],
        resourceVersion=obj["metadata"]["resourceVersion"],
    )
