"""Keeps the rules of each ClusterRole that has an `aggregationRule`."""

from __future__ import annotations

from harness.api import Api
from harness.api.access.aggregation import CONTROLLER, effective_rules
from harness.controllers.framework.controller import Controller
from harness.model.objects import Object


class AggregationController(Controller):
    """After any change to a ClusterRole, rewrites those that gather others and are out of date."""

    kind = "ClusterRole"
    name = CONTROLLER

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        api.informer(api.kinds.named(self.kind).resource).watch(self._on_change, replay=False)

    def wants(self, old: Object | None, new: Object) -> bool:
        return "aggregationRule" in new and self._is_out_of_date(new)

    def reconcile(self, role: Object) -> None:
        if self._is_out_of_date(role):
            self.api.patch(role, {"rules": effective_rules(role, self.api.objects(self.kind))})

    def _is_out_of_date(self, role: Object) -> bool:
        return list(effective_rules(role, self.api.objects(self.kind))) != list(role.get("rules") or ())

    def _on_change(self, old: Object | None, new: Object | None) -> None:
        for role in self.api.objects(self.kind).values():
            if "aggregationRule" in role:
                self.enqueue(role)
