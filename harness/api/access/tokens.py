"""Service account tokens: JSON Web Tokens with Kubernetes' claims, which follow the cluster's clock.

The key is drawn anew for each process, and not from the seed: a served cluster must not accept what anybody can forge.
"""

from __future__ import annotations

import base64
import hmac
import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from harness.api.access.attributes import quoted_list
from harness.api.store import Store
from harness.api.users import CREDENTIAL_ID, User, account_name, user_named
from harness.core.clock import Clock
from harness.model.frozen import Json, dig
from harness.model.objects import Object

ISSUER = "https://kubernetes.default.svc.cluster.local"
"""It is also the API server's own audience."""
LEEWAY_SECONDS = 60
"""For this long, a token outlasts its expiry, and the `deletionTimestamp` of what it is bound to."""

_KEY = secrets.token_bytes(32)
_LEGACY = "kubernetes.io/serviceaccount/"
_INVALIDATED = "service account token has been invalidated"


class InvalidToken(Exception):
    """The message says why."""


class Authenticated(NamedTuple):
    """What a good token proves."""

    user: User
    audiences: Sequence[str]


def bound_token(
    account: Object, bound_to: Mapping[str, Json], audiences: Sequence[str], seconds: int, clock: Clock, token_id: str
) -> str:
    """What a TokenRequest gives. `bound_to` has the name and uid of a `pod`, a `secret` or a `node`."""
    now = int(clock.now.timestamp())
    own = {"namespace": account.namespace, **bound_to, "serviceaccount": reference_to(account)}
    claims = {"aud": audiences, "exp": now + seconds, "iat": now, "iss": ISSUER, "jti": token_id, "kubernetes.io": own}
    return _signed(claims | {"nbf": now, "sub": account_name(account.namespace, account.name)})


def legacy_token(account: Object, secret: Object) -> str:
    """What a token Secret holds. It lasts as long as the Secret."""
    own = {
        "namespace": account.namespace,
        "secret.name": secret.name,
        "service-account.name": account.name,
        "service-account.uid": account.uid,
    }
    claims = {"iss": "kubernetes/serviceaccount", **{_LEGACY + key: value for key, value in own.items()}}
    return _signed(claims | {"sub": account_name(account.namespace, account.name)})


def reference_to(obj: Object) -> Json:
    return {"name": obj.name, "uid": obj.uid}


def is_ours(token: str) -> bool:
    """Whether it claims to be from here. It may still be invalid."""
    return token.startswith(f"{_HEADER}.")


def authenticate(store: Store, clock: Clock, token: str, audiences: Sequence[str] = ()) -> Authenticated:
    """The account of a token that `is_ours`, or `InvalidToken`. With no `audiences`, it must be for the API server."""
    signed, _, signature = token.rpartition(".")
    if not hmac.compare_digest(signature.encode(errors="replace"), _signature(signed).encode()):
        raise InvalidToken("square/go-jose: error in cryptographic primitive")
    claims = json.loads(base64.urlsafe_b64decode(signed.partition(".")[2] + "=="))
    offered, wanted = claims.get("aud", [ISSUER]), audiences or [ISSUER]
    shared = [audience for audience in offered if audience in wanted]
    if not shared:
        raise InvalidToken(
            f"token audiences {quoted_list(offered)} is invalid for the target audiences {quoted_list(wanted)}"
        )
    is_bound = "kubernetes.io" in claims
    return Authenticated(_bound_user(store, clock, claims) if is_bound else _legacy_user(store, token, claims), shared)


def _bound_user(store: Store, clock: Clock, claims: Json) -> User:
    if clock.now.timestamp() > claims["exp"] + LEEWAY_SECONDS:
        raise InvalidToken("service account token has expired")
    own = claims["kubernetes.io"]
    namespace = own["namespace"]
    account = _account(store, namespace, own["serviceaccount"])
    if _is_long_deleted(account, clock):
        raise InvalidToken(f"service account {namespace}/{account.name} has been deleted")
    noun = next((noun for noun in ("secret", "pod", "node") if noun in own), None)
    if noun is not None:
        reference = own[noun]
        anchor = store.table(f"{noun}s").objects.get(("" if noun == "node" else namespace, reference["name"]))
        if anchor is None or _is_long_deleted(anchor, clock):
            raise InvalidToken(_INVALIDATED)
        if anchor.uid != reference["uid"]:
            claim = f"service account {noun} ref claim ({reference['uid']})"
            raise InvalidToken(f"{noun} UID ({anchor.uid}) does not match {claim}")
    extra = {CREDENTIAL_ID: [f"JTI={claims['jti']}"]}
    for noun in ("node", "pod"):
        extra |= {f"authentication.kubernetes.io/{noun}-{key}": [value] for key, value in own.get(noun, {}).items()}
    return User(claims["sub"], user_named(claims["sub"]).groups, account.uid, extra)


def _legacy_user(store: Store, token: str, claims: Json) -> User:
    namespace = claims[f"{_LEGACY}namespace"]
    secret = store.table("secrets").objects.get((namespace, claims[f"{_LEGACY}secret.name"]))
    if secret is None or "deletionTimestamp" in secret["metadata"]:
        raise InvalidToken("Token has been invalidated")
    if dig(secret, ("data", "token")) != base64.b64encode(token.encode()).decode():
        raise InvalidToken("Token does not match server's copy")
    reference = {key: claims[f"{_LEGACY}service-account.{key}"] for key in ("name", "uid")}
    return User(claims["sub"], user_named(claims["sub"]).groups, _account(store, namespace, reference).uid)


def _account(store: Store, namespace: str, reference: Json) -> Object:
    account = store.table("serviceaccounts").objects.get((namespace, reference["name"]))
    if account is None:
        raise InvalidToken(f'serviceaccounts "{reference["name"]}" not found')
    if account.uid != reference["uid"]:
        raise InvalidToken(f"service account UID ({account.uid}) does not match claim ({reference['uid']})")
    return account


def _is_long_deleted(obj: Object, clock: Clock) -> bool:
    deleted = obj["metadata"].get("deletionTimestamp")
    return deleted is not None and clock.since(deleted) > LEEWAY_SECONDS


def _signed(claims: Json) -> str:
    signed = f"{_HEADER}.{_part(claims)}"
    return f"{signed}.{_signature(signed)}"


def _signature(signed: str) -> str:
    return _unpadded(hmac.digest(_KEY, signed.encode(errors="replace"), "sha256"))


def _part(content: Any) -> str:
    return _unpadded(json.dumps(content, separators=(",", ":")).encode())


def _unpadded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


_HEADER = _part({"alg": "HS256", "kid": "kube-harness"})
