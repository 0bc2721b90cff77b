"""Keeps the `default` ServiceAccount and the ConfigMap `kube-root-ca.crt` in every namespace."""

from __future__ import annotations

from harness.api import Api
from harness.api.namespace_defaults import DEFAULT_ACCOUNT, ROOT_CA
from harness.controllers.framework.controller import Controller
from harness.controllers.framework.retries import attempt_all
from harness.model.frozen import EMPTY
from harness.model.objects import Object, is_terminating, with_metadata

_IN_EVERY_NAMESPACE = (DEFAULT_ACCOUNT, ROOT_CA)


class ServiceAccountController(Controller):
    """Creates a namespace's default objects, and again whenever they are deleted."""

    kind = "Namespace"
    name = "serviceaccount-controller"

    _is_started = False

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        for template in _IN_EVERY_NAMESPACE:
            api.watch(template.kind, self._on_content_change)
        self._is_started = True

    def wants(self, old: Object | None, new: Object) -> bool:
        """At the start, only namespaces that lack something: a new cluster's are complete, and a fork's may not be."""
        if self._is_started:
            return True
        return any(self.api.find(template.kind, template.name, new.name) is None for template in _IN_EVERY_NAMESPACE)

    def reconcile(self, namespace: Object) -> None:
        if not is_terminating(namespace):
            attempt_all(_IN_EVERY_NAMESPACE, lambda template: self._ensure(namespace.name, template))

    def _ensure(self, namespace: str, template: Object) -> None:
        current = self.api.find(template.kind, template.name, namespace)
        if current is None:
            self.api.create(with_metadata(template, namespace=namespace))
        elif template is ROOT_CA and "ca.crt" not in current.get("data", EMPTY):  # A loaded bundle stays.
            self.api.patch(current, {"data": template["data"]})

    def _on_content_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and old.name in (DEFAULT_ACCOUNT.name, ROOT_CA.name):
            self.enqueue(("", old.namespace))
