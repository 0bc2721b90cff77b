"""A claim's side: find or provision its volume, bind the two, and keep the claim while a pod uses it."""

from __future__ import annotations

from collections.abc import Collection, Hashable

from harness.api import Api
from harness.controllers.builtin.volume import matching, provisioning
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.fields import omit_empty, reference_to, status_of
from harness.controllers.framework.finalizers import add_finalizer, drop_finalizer
from harness.model import pods
from harness.model.frozen import merge
from harness.model.objects import Key, Object, is_terminating, key_of
from harness.model.storage import (
    BIND_COMPLETED,
    BOUND_BY_CONTROLLER,
    SELECTED_NODE,
    capacity,
    claim_ref,
    class_name,
    is_reserved_for,
    mismatch,
    requested_size,
)

_PROTECTION = "kubernetes.io/pvc-protection"
_DEFAULT_CLASS = ("storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class")
_UNBOUND = ("unbound",)


class ClaimController(BuiltInController):
    """Binds each PersistentVolumeClaim, and expands its volume when it asks for more."""

    kind = "PersistentVolumeClaim"
    name = matching.ACTOR

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        self._volume_removed: set[str] = set()
        """Claims whose volume was removed. One that a dump merely lacks is not lost."""
        api.watch("PersistentVolume", self._on_volume_change)

    def setup(self) -> None:
        self.api.watch("StorageClass", lambda old, new: self._wake(_UNBOUND))
        self.api.watch("Pod", self._on_pod_change)

    def removed(self, claim: Object) -> None:
        self._volume_removed.discard(claim.uid)

    def reconcile(self, claim: Object) -> None:
        if not is_terminating(claim):
            claim = add_finalizer(self.api, claim, _PROTECTION)
        elif not self.api.index("Pod", _claims_in_use)[key_of(claim)]:
            drop_finalizer(self.api, claim, _PROTECTION)
            return
        volume = self.api.find("PersistentVolume", claim["spec"].get("volumeName", ""))
        if BIND_COMPLETED in claim.annotations:
            self._check_binding(claim, volume)
        elif volume is not None:
            self._take_named(claim, volume)
        elif not claim["spec"].get("volumeName"):
            self._find_volume(self._with_default_class(claim))

    def _find_volume(self, claim: Object) -> None:
        storage_class = self.api.find("StorageClass", class_name(claim))
        is_delayed = storage_class is not None and storage_class.get("volumeBindingMode") == "WaitForFirstConsumer"
        if volume := matching.best_volume(self.api, claim, reserved_only=is_delayed):
            self._bind(claim, volume)
        elif is_delayed and SELECTED_NODE not in claim.annotations:
            message = "waiting for first consumer to be created before binding"
            self.api.event(claim, "Normal", "WaitForFirstConsumer", message)
        elif not class_name(claim):
            message = "no persistent volumes available for this claim and no storage class is set"
            self.api.event(claim, "Normal", "FailedBinding", message)
        elif not is_terminating(claim):
            provisioning.provision(self.api, claim, storage_class)

    def _take_named(self, claim: Object, volume: Object) -> None:
        if is_reserved_for(volume, claim):
            self._bind(claim, volume)
        elif claim_ref(volume):
            message = f'volume "{volume.name}" already bound to a different claim.'
            self.api.event(claim, "Warning", "FailedBinding", message)
        elif reason := mismatch(volume, claim):
            message = f'Cannot bind to requested volume "{volume.name}": {reason}'
            self.api.event(claim, "Warning", "VolumeMismatch", message)
        else:
            self._bind(claim, volume)

    def _check_binding(self, claim: Object, volume: Object | None) -> None:
        if volume is None:
            if claim.uid in self._volume_removed or status_of(claim).get("phase") != "Bound":
                self._lose(claim, "ClaimLost", "Bound claim has lost its PersistentVolume. Data on the volume is lost!")
        elif not claim_ref(volume) or is_reserved_for(volume, claim):
            self._bind(claim, volume)
        else:
            self._lose(claim, "ClaimMisbound", "Two claims are bound to the same volume, this one is bound incorrectly")

    def _bind(self, claim: Object, volume: Object) -> None:
        if claim_ref(volume).get("uid") != claim.uid:
            chosen = {} if claim_ref(volume) else {"metadata": {"annotations": {BOUND_BY_CONTROLLER: "yes"}}}
            volume = self.api.update(merge(volume, {**chosen, "spec": {"claimRef": reference_to(claim)}}))
        if BIND_COMPLETED not in claim.annotations:
            annotations = {BIND_COMPLETED: "yes"}
            if not claim["spec"].get("volumeName"):
                annotations[BOUND_BY_CONTROLLER] = "yes"
            patch = {"metadata": {"annotations": annotations}, "spec": {"volumeName": volume.name}}
            claim = self.api.update(merge(claim, patch))
        if status_of(claim).get("phase") == "Bound" and self._may_grow(claim, volume):
            volume = self.api.patch(volume, {"spec": {"capacity": {"storage": matching.request(claim)}}})
        offered = omit_empty(accessModes=volume["spec"].get("accessModes"), capacity=volume["spec"].get("capacity"))
        self.report(claim, {**status_of(claim), "phase": "Bound", **offered})

    def _may_grow(self, claim: Object, volume: Object) -> bool:
        storage_class = self.api.find("StorageClass", class_name(claim))
        is_allowed = storage_class is not None and bool(storage_class.get("allowVolumeExpansion"))
        return is_allowed and requested_size(claim) > capacity(volume)

    def _lose(self, claim: Object, reason: str, message: str) -> None:
        if status_of(claim).get("phase") != "Lost":
            self.report(claim, {"phase": "Lost"})
            self.api.event(claim, "Warning", reason, message)

    def _with_default_class(self, claim: Object) -> Object:
        """A claim that names no class, and that nothing suits, gets a default class that came after it."""
        if "storageClassName" in claim["spec"] or class_name(claim):
            return claim
        classes = self.api.list("StorageClass")
        defaults = [each for each in classes if any(each.annotations.get(key) == "true" for key in _DEFAULT_CLASS)]
        if not defaults or matching.best_volume(self.api, claim, reserved_only=False):
            return claim
        newest = max(defaults, key=lambda each: each["metadata"].get("creationTimestamp") or "")
        return self.api.update(merge(claim, {"spec": {"storageClassName": newest.name}}))

    def _wake(self, value: Hashable) -> None:
        for claim in self.api.index(self.kind, _by_volume)[value]:
            self.enqueue(claim)

    def _on_volume_change(self, old: Object | None, new: Object | None) -> None:
        if new is not None:
            self._wake(new.name)
            if reference := claim_ref(new):
                self.enqueue((reference.get("namespace", ""), reference.get("name", "")))
            else:
                self._wake(_UNBOUND)
        elif old is not None:
            self._volume_removed.update(claim.uid for claim in self.api.index(self.kind, _by_volume)[old.name])
            self._wake(old.name)

    def _on_pod_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and (new is None or is_terminating(new)):
            for key in _claims_in_use(old):
                self.enqueue(key)


def _by_volume(claim: Object) -> Collection[Hashable]:
    return [claim["spec"].get("volumeName") or _UNBOUND]


def _claims_in_use(pod: Object) -> list[Key]:
    """The claims that a pod holds: from being bound until it is gone, and its ephemeral ones not quite so long."""
    if not pods.node_name(pod):
        return []
    volumes = pod["spec"].get("volumes") or ()
    names = [volume["persistentVolumeClaim"]["claimName"] for volume in volumes if "persistentVolumeClaim" in volume]
    if pod["metadata"].get("deletionGracePeriodSeconds") != 0:
        names += [f"{pod.name}-{volume['name']}" for volume in volumes if "ephemeral" in volume]
    return [(pod.namespace, name) for name in names]
