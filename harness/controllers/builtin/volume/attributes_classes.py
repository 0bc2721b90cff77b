"""Keeps a deleted VolumeAttributesClass for as long as a volume or a claim names it."""

from __future__ import annotations

from harness.controllers.builtin.volume.matching import ACTOR
from harness.controllers.framework.controller import Controller
from harness.controllers.framework.finalizers import drop_finalizer
from harness.model.objects import Key, Object, is_terminating, key_of

_USERS = ("PersistentVolume", "PersistentVolumeClaim")


class AttributesClassController(Controller):
    """Removes a terminating class's finalizer once nothing uses the class."""

    kind = "VolumeAttributesClass"
    name = ACTOR

    def wants(self, old: Object | None, new: Object) -> bool:
        return is_terminating(new)

    def setup(self) -> None:
        for kind in _USERS:
            self.watch(kind, _by_class)

    def reconcile(self, obj: Object) -> None:
        if is_terminating(obj) and not any(self.api.index(kind, _by_class)[key_of(obj)] for kind in _USERS):
            drop_finalizer(self.api, obj, "kubernetes.io/vac-protection")


def _by_class(obj: Object) -> list[Key]:
    name = obj["spec"].get("volumeAttributesClassName")
    return [("", name)] if name else []
