"""A reconciler for `Preview`: a copy of an app that runs for a while, and is then scaled to nothing."""

from harness import Object, make
from harness.controllers import Controller


class PreviewController(Controller):
    kind = "Preview"
    owns = ("Deployment",)

    def reconcile(self, preview: Object) -> float | None:
        left = preview["spec"]["hours"] * 3600 - self.api.clock.since(preview["metadata"]["creationTimestamp"])
        wanted = make.deployment(
            preview.name, replicas=int(left > 0), image=preview["spec"]["image"], namespace=preview.namespace
        )
        deployment = self.api.find("Deployment", preview.name, preview.namespace)
        if deployment is None:
            deployment = self.create_owned(preview, wanted)
        elif _essence(deployment) != _essence(wanted):
            deployment = self.api.patch(deployment, {"spec": wanted["spec"]})
        is_up = deployment["status"].get("availableReplicas")
        self.api.set_status(preview, {"phase": "Expired" if left <= 0 else "Ready" if is_up else "Starting"})
        return left if left > 0 else None


def _essence(deployment):
    return deployment["spec"]["replicas"], deployment["spec"]["template"]["spec"]["containers"][0]["image"]
