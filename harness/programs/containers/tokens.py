"""`MountedToken`: the service account token in one file of a pod's projected volume."""

from __future__ import annotations

import uuid

from harness.api import Api
from harness.api.access.tokens import ISSUER, bound_token, reference_to
from harness.model.frozen import Json
from harness.model.objects import Object
from harness.model.pods import node_name
from harness.programs.containers.variables import account_of

_USUAL_SECONDS = 3607
"""What the ServiceAccount plugin asks for. Such a token lasts a year, for the sake of code that reads it only once."""
_YEAR_SECONDS = 365 * 86400
_RENEWED_AFTER = 0.8
_RENEWED_WITHIN_SECONDS = 86400


class MountedToken:
    """It is bound to the pod, and replaced before it expires, as by a kubelet."""

    def __init__(self, api: Api, pod: Object, projection: Json) -> None:
        """`projection` is the `serviceAccountToken` of one of the volume's sources."""
        self._api = api
        self._pod = pod
        self._path: str = projection["path"]
        self._audience: str = projection.get("audience") or ISSUER
        self._seconds: int = projection.get("expirationSeconds") or 3600
        self._text = f"not-a-token.{pod.uid}"
        self._renew_at: float | None = None

    def read(self) -> str:
        """If the account has never existed, as `default` need not, it is a placeholder that names nobody."""
        now = self._api.clock.now.timestamp()
        if self._renew_at is None or now >= self._renew_at:
            account = self._api.find("ServiceAccount", account_of(self._pod), self._pod.namespace)
            if account is not None:
                self._text = self._issue(account)
                self._renew_at = now + min(self._seconds * _RENEWED_AFTER, _RENEWED_WITHIN_SECONDS)
        return self._text

    def _issue(self, account: Object) -> str:
        pod, clock = self._pod, self._api.clock
        node = self._api.find("Node", node_name(pod))
        bound_to = {"node": {"name": node_name(pod)} if node is None else reference_to(node), "pod": reference_to(pod)}
        is_extended = (self._seconds, self._audience) == (_USUAL_SECONDS, ISSUER)
        token_id = uuid.uuid5(uuid.NAMESPACE_URL, f"{pod.uid}/{self._path}/{self._audience}/{clock.timestamp}")
        seconds = _YEAR_SECONDS if is_extended else self._seconds
        return bound_token(account, bound_to, [self._audience], seconds, clock, str(token_id))
