"""Fills in Secrets of the type `kubernetes.io/service-account-token`, and deletes them with their accounts."""

from __future__ import annotations

import base64

from harness.api import Api
from harness.controllers.framework.controller import Controller
from harness.model.frozen import EMPTY
from harness.model.objects import Key, Object, is_terminating, key_of

_TYPE = "kubernetes.io/service-account-token"
_ACCOUNT_NAME = "kubernetes.io/service-account.name"
_ACCOUNT_UID = "kubernetes.io/service-account.uid"


class TokenSecretController(Controller):
    """A Secret that comes with a token is left as it is, so that one from a dump loads without its account."""

    kind = "Secret"
    name = "serviceaccount-token-controller"

    def start(self, api: Api, name: str | None = None) -> None:
        super().start(api, name)
        api.informer("serviceaccounts").watch(self._on_account_change, replay=False)

    def wants(self, old: Object | None, new: Object) -> bool:
        return new.get("type") == _TYPE and not new.get("data", EMPTY).get("token")

    def reconcile(self, secret: Object) -> None:
        if is_terminating(secret):
            return
        account = self.api.find("ServiceAccount", secret.annotations.get(_ACCOUNT_NAME, ""), secret.namespace)
        if account is None or secret.annotations.get(_ACCOUNT_UID, account.uid) != account.uid:
            self.api.delete(secret)
        elif self.wants(None, secret):
            self._fill_in(secret, account)

    def _fill_in(self, secret: Object, account: Object) -> None:
        from harness.api.access.authority import authority
        from harness.api.access.tokens import legacy_token

        files = {
            "ca.crt": authority().cert_pem.bytes(),
            "namespace": secret.namespace.encode(),
            "token": legacy_token(account, secret).encode(),
        }
        data = {name: base64.b64encode(content).decode() for name, content in files.items()}
        self.api.patch(secret, {"metadata": {"annotations": {_ACCOUNT_UID: account.uid}}, "data": data})

    def _on_account_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and new is None:
            for secret in self.api.index(self.kind, _by_account)[key_of(old)]:
                self.enqueue(secret)


def _by_account(secret: Object) -> list[Key]:
    return [(secret.namespace, secret.annotations.get(_ACCOUNT_NAME, ""))] if secret.get("type") == _TYPE else []
