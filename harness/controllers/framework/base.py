"""`BuiltInController`: what the built-in controllers share beyond `Controller`."""

from __future__ import annotations

from harness.api import Api
from harness.controllers.framework.controller import Controller
from harness.controllers.framework.fields import status_of
from harness.controllers.framework.worker import Worker
from harness.core.workqueue import CONTROLLER_BACKOFF
from harness.model.frozen import Json, replace
from harness.model.objects import Object, is_terminating, key_of


class BuiltInController(Controller):
    """A controller that has its work queue at hand, and is not woken by the status that it has written itself."""

    _backoff = CONTROLLER_BACKOFF
    _reporting: Object | None = None
    """The object whose status is being written."""

    def start(self, api: Api, name: str | None = None) -> None:
        self.api = api.acting_as(self.name)
        reports_removals = type(self).removed is not Controller.removed
        self._worker = self.__worker__ = Worker(self, reports_removals=reports_removals, backoff=self._backoff)
        self._objects = self._worker.objects
        self._queue = self._worker.queue
        self._worker.start()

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
        """False in a terminating namespace, which takes nothing new and is about to lose the owner too."""
        namespace = self.api.find("Namespace", owner.namespace)
        return namespace is None or not is_terminating(namespace)

    def wants(self, old: Object | None, new: Object) -> bool:
        # A reactor may change the same object while its status is on the way.
        return old is None or old is not self._reporting or new.get("status") == old.get("status")
