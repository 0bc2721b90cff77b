"""The controllers of CertificateSigningRequests: approval for kubelets, Kubernetes' three signers, and clean-up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import timedelta

from cryptography import x509

from harness.api import User
from harness.api.access import authority
from harness.api.access.attributes import Attributes
from harness.api.access.signers import CLIENT_SIGNER, KUBELET_CLIENT_SIGNER, KUBELET_SERVING_SIGNER
from harness.api.validation.certificates import conditions_of
from harness.controllers.framework.controller import Controller
from harness.model.frozen import Json
from harness.model.objects import Object

_LONGEST_SECONDS = 365 * 24 * 3600
_KEPT_SECONDS = 24 * 3600
_KEPT_AFTER_VERDICT_SECONDS = 3600
_KEY_USAGES = ("digital signature", "key encipherment")
_NAME_TYPES = {
    x509.DNSName: "DNS",
    x509.RFC822Name: "email",
    x509.IPAddress: "IP",
    x509.UniformResourceIdentifier: "URI",
}


class Approver(Controller):
    """Approves a kubelet's request for a client certificate, if RBAC allows the requester that."""

    kind = "CertificateSigningRequest"
    name = "csrapproving-controller"

    def reconcile(self, request: Object) -> None:
        spec = request["spec"]
        if spec["signerName"] != KUBELET_CLIENT_SIGNER or conditions_of(request, "Approved", "Denied"):
            return
        if request["status"].get("certificate") or any(_faults(spec)):
            return
        user = User(spec.get("username", ""), tuple(spec.get("groups", ())))
        ways = {"nodeclient": "kubelet"}
        if authority.subject_of(authority.read_request(spec["request"]))[0] == user.name:
            ways = {"selfnodeclient": "self kubelet", **ways}
        for subresource, whose in ways.items():
            asked = Attributes(user, "create", "certificates.k8s.io", "certificatesigningrequests", subresource)
            if self.api.decide(asked).allowed:
                message = f"Auto approving {whose} client certificate after SubjectAccessReview."
                self.api.patch(request, _with_condition(request, "Approved", "AutoApproved", message), "approval")
                return


class Signer(Controller):
    """Issues the certificate of an approved request, or marks it as failed."""

    kind = "CertificateSigningRequest"
    name = "csrsigning-controller"

    def reconcile(self, request: Object) -> None:
        spec = request["spec"]
        if spec["signerName"] not in (CLIENT_SIGNER, KUBELET_CLIENT_SIGNER, KUBELET_SERVING_SIGNER):
            return
        is_open = not request["status"].get("certificate") and not conditions_of(request, "Denied", "Failed")
        if not is_open or not conditions_of(request, "Approved"):
            return
        if fault := next(_faults(spec), None):
            self.api.patch(request, _with_condition(request, "Failed", "SignerValidationFailure", fault), "status")
            return
        lifetime = timedelta(seconds=min(spec.get("expirationSeconds", _LONGEST_SECONDS), _LONGEST_SECONDS))
        issued = authority.sign(authority.read_request(spec["request"]), spec["usages"], self.api.clock.now, lifetime)
        self.api.patch(request, {"status": {"certificate": issued}}, "status")


class Cleaner(Controller):
    """Deletes a request an hour after it is issued, denied or failed, and otherwise after a day."""

    kind = "CertificateSigningRequest"
    name = "csrcleaner-controller"

    def reconcile(self, request: Object) -> float | None:
        clock, certificate = self.api.clock, request["status"].get("certificate")
        endings = conditions_of(request, "Denied", "Failed", *(["Approved"] if certificate else []))
        waits = [
            _KEPT_AFTER_VERDICT_SECONDS - clock.since(each["lastUpdateTime"])
            for each in endings
            if each.get("lastUpdateTime")
        ]
        if not endings:
            waits.append(_KEPT_SECONDS - clock.since(request["metadata"]["creationTimestamp"]))
        if waits and min(waits) <= 0:
            self.api.delete(request)
            return None
        return min(waits, default=None)


def _with_condition(request: Object, type_: str, reason: str, message: str) -> Json:
    added = {"type": type_, "status": "True", "reason": reason, "message": message}
    return {"status": {"conditions": [*request["status"].get("conditions", ()), added]}}


def _faults(spec: Json) -> Iterator[str]:
    """Why the request's signer would not sign it, the weightiest reason first."""
    usages = spec.get("usages", ())
    try:
        request = authority.read_request(spec["request"])
    except ValueError as error:  # It was loaded, and so never validated.
        yield str(error)
        return
    if spec["signerName"] != CLIENT_SIGNER:
        yield from _kubelet_faults(request, usages, is_serving=spec["signerName"] == KUBELET_SERVING_SIGNER)
        return
    for usage in usages:
        if usage not in (*_KEY_USAGES, "client auth"):
            yield f"invalid usage for client certificate: {usage}"
    if "client auth" not in usages:
        yield "missing required usage for client certificate: client auth"


def _kubelet_faults(request: x509.CertificateSigningRequest, usages: Sequence[str], is_serving: bool) -> Iterator[str]:
    name, groups = authority.subject_of(request)
    given = {_NAME_TYPES.get(type(each)) for each in authority.alternative_names(request)}
    if groups != ["system:nodes"]:
        yield "subject organization is not system:nodes"
    if is_serving and given.isdisjoint(("DNS", "IP")):
        yield "DNS or IP subjectAltName is required"
    for name_type in ("email", "URI") if is_serving else _NAME_TYPES.values():
        if name_type in given:
            yield f"{name_type} subjectAltNames are not allowed"
    if not name.startswith("system:node:"):
        yield "subject common name does not begin with system:node:"
    purpose = "server auth" if is_serving else "client auth"
    if {*usages, "key encipherment"} != {*_KEY_USAGES, purpose}:
        yield f"usages did not match [{' '.join(sorted((*_KEY_USAGES, purpose)))}]"
