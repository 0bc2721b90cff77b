"""Admission of CertificateSigningRequests: who asked, and who may approve and sign."""

from __future__ import annotations

from harness.api import errors
from harness.api.access.attributes import Attributes
from harness.api.access.signers import CLIENT_SIGNER
from harness.api.users import MASTERS
from harness.api.write import Write
from harness.model.frozen import freeze, replace
from harness.model.objects import Object

_REQUESTER = dict.fromkeys(("username", "uid", "groups", "extra"))


def note_requester(write: Write) -> Object:
    """The spec names the user who made the request, whatever they claim, and never changes."""
    if write.old is not None:
        return replace(write.new, spec=write.old["spec"])
    return replace(write.new, spec=replace(write.new["spec"], **(_REQUESTER | dict(write.user.to_user_info()))))


def time_conditions(write: Write) -> Object | None:
    status, now = write.new["status"], write.runtime.clock.timestamp
    if write.old is None or "conditions" not in status:
        return None
    earlier = write.old["status"].get("conditions", ())
    since = {(each["type"], each["status"]): each.get("lastTransitionTime") for each in earlier}
    timed = [
        {
            **each,
            "lastUpdateTime": each.get("lastUpdateTime") or now,
            "lastTransitionTime": each.get("lastTransitionTime") or since.get((each["type"], each["status"])) or now,
        }
        for each in status["conditions"]
    ]
    return replace(write.new, status=replace(status, conditions=freeze(timed)))


def check_subject(write: Write) -> None:
    from harness.api.access import authority

    spec = write.new["spec"]
    _, groups = authority.subject_of(authority.read_request(spec["request"]))
    if spec["signerName"] == CLIENT_SIGNER and MASTERS in groups:
        why = f"use of {CLIENT_SIGNER} signer with {MASTERS} group is not allowed"
        raise errors.forbidden(write.kind, write.new.name, why)


def check_approver(write: Write) -> None:
    _check_signer_access(write, "approve")


def check_signer(write: Write) -> None:
    if write.old is not None and write.new["status"] != write.old["status"]:
        _check_signer_access(write, "sign")


def _check_signer_access(write: Write, verb: str) -> None:
    """A rule may name the signer, or all of its domain."""
    signer = write.new["spec"]["signerName"]
    exact = Attributes(write.user, verb, write.kind.group, "signers", name=signer)
    domain = exact._replace(name=f"{signer.partition('/')[0]}/*")
    if not write.access.permits(domain if write.access.decide(domain).allowed else exact):
        why = f'user not permitted to {verb} requests with signerName "{signer}"'
        raise errors.forbidden(write.kind, write.new.name, why)
