"""A volume's side: its phase, reclaiming it when its claim is gone, and keeping it while it is bound."""

from __future__ import annotations

from harness.api import Api
from harness.controllers.builtin.volume.matching import (
    ACTOR,
    by_claim_or_class,
)
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.fields import omit_empty, status_of
from harness.controllers.framework.finalizers import add_finalizer, drop_finalizer
from harness.model.frozen import dig, merge
from harness.model.objects import Object, is_terminating, key_of
from harness.model.storage import BOUND_BY_CONTROLLER, PROVISIONED_BY, claim_ref

_PROTECTION = "kubernetes.io/pv-protection"
_PROVISIONERS_FINALIZER = "external-provisioner.volume.kubernetes.io/finalizer"


class VolumeController(BuiltInController):
    """Keeps each PersistentVolume's phase in step with its claim, and applies its reclaim policy."""

    kind = "PersistentVolume"
    name = ACTOR

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        self._claim_removed: set[str] = set()
        """Volumes whose claim was removed. One that a dump merely lacks releases nothing."""
        api.watch("PersistentVolumeClaim", self._on_claim_change)

    def removed(self, volume: Object) -> None:
        self._claim_removed.discard(volume.uid)

    def reconcile(self, volume: Object) -> None:
        if not is_terminating(volume):
            volume = add_finalizer(self.api, volume, _PROTECTION)
        self._follow_claim(volume)
        for finalizer in (_PROVISIONERS_FINALIZER, _PROTECTION):
            current = self.api.find(self.kind, volume.name)
            if current is not None and is_terminating(current) and _phase(current) != "Bound":
                drop_finalizer(self.api, current, finalizer)

    def _follow_claim(self, volume: Object) -> None:
        reference = claim_ref(volume)
        claim = self.api.find("PersistentVolumeClaim", reference.get("name", ""), reference.get("namespace", ""))
        if not reference.get("uid"):
            self._set_phase(volume, "Available")
        elif claim is None or claim.uid != reference["uid"]:
            if volume.uid in self._claim_removed or _phase(volume) != "Bound":
                self._reclaim(volume)
        elif claim["spec"].get("volumeName") == volume.name:
            self._set_phase(volume, "Bound")
        elif claim["spec"].get("volumeName"):
            self._unbind(volume)

    def _unbind(self, volume: Object) -> None:
        """Its claim has taken another volume."""
        if PROVISIONED_BY in volume.annotations and _policy(volume) == "Delete":
            self._reclaim(volume)
        elif BOUND_BY_CONTROLLER in volume.annotations:
            patch = {"metadata": {"annotations": {BOUND_BY_CONTROLLER: None}}, "spec": {"claimRef": None}}
            self.api.update(merge(volume, patch))
        else:
            self.api.update(merge(volume, {"spec": {"claimRef": {"uid": None}}}))

    def _reclaim(self, volume: Object) -> None:
        if _phase(volume) != "Failed":
            self._set_phase(volume, "Released")
        if _policy(volume) == "Recycle":
            message = f"PersistentVolume {volume.name} stays Released: the reclaim policy Recycle is not simulated"
            self.api.runtime.warn_once("persistentVolumeReclaimPolicy", message)
        elif _policy(volume) == "Delete" and not is_terminating(volume):
            if "csi" in volume["spec"] and PROVISIONED_BY not in volume.annotations:
                return  # Left to a driver that did not make it.
            if (obstacle := _why_undeletable(volume)) is None:
                self.api.delete(volume)
            elif _phase(volume) != "Failed":
                self._set_phase(volume, "Failed", obstacle)
                self.api.event(volume, "Warning", "VolumeFailedDelete", obstacle)

    def _set_phase(self, volume: Object, phase: str, message: str = "") -> None:
        if _phase(volume) != phase:
            now = self.api.clock.timestamp
            self.report(volume, omit_empty(phase=phase, message=message, lastPhaseTransitionTime=now))

    def _on_claim_change(self, old: Object | None, new: Object | None) -> None:
        claim = new or old
        if claim is None:
            return
        for volume in self.api.index(self.kind, by_claim_or_class)[key_of(claim)]:
            self.enqueue(volume)
            if old is not None and (new is None or new.uid != old.uid):
                self._claim_removed.add(volume.uid)


def _phase(volume: Object) -> str | None:
    return status_of(volume).get("phase")


def _policy(volume: Object) -> str | None:
    return volume["spec"].get("persistentVolumeReclaimPolicy")  # type: ignore[no-any-return]


def _why_undeletable(volume: Object) -> str | None:
    """Why nothing can delete the volume, or `None`. Only a provisioner does, apart from host paths under /tmp."""
    path = dig(volume, ("spec", "hostPath", "path"))
    if PROVISIONED_BY in volume.annotations or (path and path.startswith("/tmp/")):
        return None
    if path:
        return f"host_path deleter only supports /tmp/.+ but received provided {path}"
    return f'error getting deleter volume plugin for volume "{volume.name}": no deletable volume plugin matched'
