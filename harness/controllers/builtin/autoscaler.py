"""HorizontalPodAutoscalers are stored, and that is all: there are no metrics to scale by."""

from harness.controllers.framework.controller import Controller
from harness.model.objects import Object, full_name


class AutoscalerNotice(Controller):
    """Warns that nothing acts on an autoscaler."""

    kind = "HorizontalPodAutoscaler"
    name = "horizontal-pod-autoscaler"

    def reconcile(self, autoscaler: Object) -> None:
        self.api.runtime.warn_once(
            self.kind,
            f"HorizontalPodAutoscaler {full_name(autoscaler)} is stored, but nothing acts on it: "
            "set the workload's replicas yourself",
        )
