"""Keeps the `default` ServiceAccount and the ConfigMap `kube-root-ca.crt` in every namespace."""

from harness.api import Api
from harness.controllers.builtin import attempt_all
from harness.controllers.controller import Controller
from harness.model.frozen import EMPTY
from harness.model.objects import Object, as_object, full_name, is_terminating, with_metadata

_ACCOUNT = as_object({"kind": "ServiceAccount", "apiVersion": "v1", "metadata": {"name": "default"}})
_ROOT_CA = as_object(
    {
        "kind": "ConfigMap",
        "apiVersion": "v1",
        "metadata": {
            "name": "kube-root-ca.crt",
            "annotations": {"kubernetes.io/description": "Stands in for the CA bundle of the API server."},
        },
        "data": {"ca.crt": "-----BEGIN CERTIFICATE-----\na3ViZS1oYXJuZXNz\n-----END CERTIFICATE-----\n"},
    }
)
_FURNITURE = {"serviceaccounts": _ACCOUNT, "configmaps": _ROOT_CA}


class ServiceAccountController(Controller):
    kind = "Namespace"
    name = "serviceaccount-controller"

    _is_started = False

    def start(self, api: Api, name: str | None = None) -> None:
        """The first namespaces come furnished, as part of the cluster: that is no action, and can't fail."""
        server = api.server
        for _, namespace in api.objects("Namespace"):
            for resource, template in _FURNITURE.items():
                identity = {"uid": server.identities.uid(), "creationTimestamp": api.clock.timestamp}
                server.store.put(resource, with_metadata(template, namespace=namespace, **identity))
        super().start(api, name)
        for template in _FURNITURE.values():
            api.watch(template.kind, self._on_furniture_change)
        self._is_started = True

    def wants(self, old: Object | None, new: Object) -> bool:
        return self._is_started

    def reconcile(self, namespace: Object) -> None:
        if not is_terminating(namespace):
            attempt_all(_FURNITURE.values(), lambda template: self._furnish(namespace.name, template))

    def _furnish(self, namespace: str, template: Object) -> None:
        current = self.api.find(template.kind, template.name, namespace)
        if current is None:
            self.api.create(with_metadata(template, namespace=namespace))
        elif template is _ROOT_CA and "ca.crt" not in current.get("data", EMPTY):  # A loaded bundle stays.
            self.api.patch(current, {"data": template["data"]})

    def _on_furniture_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and old.name in (_ACCOUNT.name, _ROOT_CA.name):
            self.enqueue(("", old.namespace))


class TokenNotice(Controller):
    """A real controller fills in such a Secret, and code that waits for that would wait for ever."""

    kind = "Secret"
    name = "serviceaccount-token-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        return new.get("type") == "kubernetes.io/service-account-token" and "token" not in new.get("data", EMPTY)

    def reconcile(self, secret: Object) -> None:
        message = f"Secret {full_name(secret)} is stored, but gets no service account token: set data.token yourself"
        self.api.runtime.warn_once("service account tokens", message)
