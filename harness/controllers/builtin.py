"""What the built-in controllers share beyond the loop: writing a status, and a few conventions of the API."""

import math
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, TypeVar

from harness.api import Api
from harness.controllers.controller import Controller
from harness.core.errors import ApiError, Failure
from harness.model.frozen import EMPTY, FrozenDict, Json, replace
from harness.model.objects import Object, is_terminating, key_of

T = TypeVar("T")
LARGEST_BATCH = 256


class BuiltIn(Controller):
    """A controller that is done with an object when it has written its status, and so is not woken by that write."""

    _reporting: Object | None = None

    def report(self, obj: Object, status: Json, *, metadata: Json | None = None) -> None:
        """Write the status, if it has changed. Some kinds also take annotations that way."""
        current = self._objects.get(key_of(obj))
        if current is None or current.uid != obj.uid or (metadata is None and status_of(current) == status):
            return
        self._reporting = current
        try:
            if metadata is None:
                self.api.set_status(current, status)
            else:
                self.api.update(replace(current, status=status, metadata=metadata), "status")
        finally:
            self._reporting = None

    def may_create(self, owner: Object) -> bool:
        """A terminating namespace takes nothing new, and is about to lose the owner too."""
        namespace = self.api.find("Namespace", owner.namespace)
        return namespace is None or not is_terminating(namespace)

    def wants(self, old: Object | None, new: Object) -> bool:
        # A reactor may change the same object while its status is on the way.
        return old is None or old is not self._reporting or new.get("status") == old.get("status")


def status_of(obj: Json) -> FrozenDict:
    return obj.get("status") or EMPTY


def present(**fields: Any) -> dict[str, Any]:
    """The fields that are not zero or empty, which the API leaves out."""
    return {key: value for key, value in fields.items() if value}


def generation(obj: Json) -> int:
    return obj["metadata"].get("generation") or 0


def by_age(obj: Object) -> tuple[str, str]:
    """A sort key: the oldest first."""
    return obj["metadata"].get("creationTimestamp") or "", obj.name


def scaled(amount: int | str, total: int, *, round_up: bool) -> int:
    """A count, or a percentage such as `"25%"` of the total."""
    if isinstance(amount, int):
        return amount
    share = int(amount.removesuffix("%")) * total / 100
    return math.ceil(share) if round_up else math.floor(share)


def soonest(*delays: float | None) -> float | None:
    """Of the waits that there are."""
    return min(filter(None, delays), default=None)


def text_of(failure: Failure) -> str:
    """A failure as conditions and Events quote it."""
    return failure.message if isinstance(failure, ApiError) else str(failure)


def drop_finalizer(api: Api, obj: Object, finalizer: str) -> None:
    if finalizer in finalizers_of(obj):
        api.patch(obj, {"metadata": {"finalizers": [name for name in finalizers_of(obj) if name != finalizer] or None}})


def add_finalizer(api: Api, obj: Object, finalizer: str) -> Object:
    if finalizer in finalizers_of(obj):
        return obj
    return api.patch(obj, {"metadata": {"finalizers": [*finalizers_of(obj), finalizer]}})


def reference_to(obj: Object) -> FrozenDict:
    """An ObjectReference."""
    return FrozenDict(
        kind=obj.kind,
        namespace=obj.namespace,
        name=obj.name,
        uid=obj.uid,
        apiVersion=obj["apiVersion"],
        resourceVersion=obj["metadata"]["resourceVersion"],
    )


def finalizers_of(obj: Json) -> list[str]:
    return obj["metadata"].get("finalizers") or []


def attempt_all(items: Iterable[T], act: Callable[[T], object]) -> None:
    """Act on every item, as calls made in parallel would, and then raise the first failure."""
    first = None
    for item in items:
        try:
            act(item)
        except Failure as failure:
            first = first or failure
    if first is not None:
        raise first


def slow_start(items: Iterable[T], act: Callable[[T], object]) -> None:
    """Act in batches of 1, 2, 4 and so on. A failure ends it after its batch, so a doomed call is not made often."""
    remaining, size = iter(items), 1
    while batch := list(islice(remaining, size)):
        attempt_all(batch, act)
        size = min(2 * size, LARGEST_BATCH)
