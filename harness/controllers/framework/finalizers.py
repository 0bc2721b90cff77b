"""Adding and removing finalizers. Neither writes if there is nothing to change."""

from __future__ import annotations

from harness.api import Api
from harness.model.frozen import Json
from harness.model.objects import Object


def finalizers_of(obj: Json) -> list[str]:
    return obj["metadata"].get("finalizers") or []


def add_finalizer(api: Api, obj: Object, finalizer: str) -> Object:
    if finalizer in finalizers_of(obj):
        return obj
    return api.patch(obj, {"metadata": {"finalizers": [*finalizers_of(obj), finalizer]}})


def drop_finalizer(api: Api, obj: Object, finalizer: str) -> None:
    if finalizer in finalizers_of(obj):
        others = [name for name in finalizers_of(obj) if name != finalizer]
        api.patch(obj, {"metadata": {"finalizers": others or None}})
