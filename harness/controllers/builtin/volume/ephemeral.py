"""Makes the claim of each generic ephemeral volume. The pod owns it, so the two go together."""

from __future__ import annotations

from harness.controllers.framework.controller import Controller
from harness.controllers.framework.selection import is_controlled_by
from harness.model.objects import Key, Object, is_terminating, key_of


class EphemeralVolumeController(Controller):
    """Creates a pod's ephemeral claims, and again if they are deleted."""

    kind = "Pod"
    name = "ephemeral-volume-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        return old is None and bool(_by_own_claim(new))

    def setup(self) -> None:
        # By name and not by owner: the claim in the way may be that of an earlier pod of the same name.
        self.watch("PersistentVolumeClaim", lambda claim: self.api.index(self.kind, _by_own_claim)[key_of(claim)])

    def reconcile(self, pod: Object) -> None:
        if is_terminating(pod):
            return
        for volume in pod["spec"].get("volumes") or ():
            if "ephemeral" not in volume:
                continue
            name = f"{pod.name}-{volume['name']}"
            template = volume["ephemeral"]["volumeClaimTemplate"]
            claim = self.api.find("PersistentVolumeClaim", name, pod.namespace)
            if claim is None:
                metadata = {**template.get("metadata", {}), "name": name}
                self.create_owned(
                    pod,
                    {
                        "apiVersion": "v1",
                        "kind": "PersistentVolumeClaim",
                        "metadata": metadata,
                        "spec": template["spec"],
                    },
                )
            elif not is_controlled_by(claim, pod):
                message = f"ephemeral volume {volume['name']}: PVC {pod.namespace}/{name} was not created for this pod"
                self.api.event(pod, "Warning", "FailedBinding", message)


def _by_own_claim(pod: Object) -> list[Key]:
    volumes = pod["spec"].get("volumes") or ()
    return [(pod.namespace, f"{pod.name}-{volume['name']}") for volume in volumes if "ephemeral" in volume]
