"""Stands in for the attacher of every CSI driver."""

from __future__ import annotations

from contextlib import suppress

from harness.controllers.framework.base import BuiltInController
from harness.core.errors import Failure
from harness.core.workqueue import Backoff
from harness.model.attachments import is_attached
from harness.model.objects import Object, is_terminating


class CsiAttacher(BuiltInController):
    """Carries out each VolumeAttachment at once. A reactor that fails its update plays a driver that can't attach."""

    kind = "VolumeAttachment"
    name = "csi-attacher"
    _backoff = Backoff(1, 300)

    def wants(self, old: Object | None, new: Object) -> bool:
        return old is None or old.uid != new.uid

    def reconcile(self, attachment: Object, /) -> None:
        if is_attached(attachment) or is_terminating(attachment):
            return
        try:
            self.api.set_status(attachment, {"attached": True})
        except Failure as failure:
            error = {"message": str(failure), "time": self.api.clock.timestamp}
            with suppress(Failure):
                self.api.patch(attachment, {"status": {"attachError": error}}, "status")
            raise
