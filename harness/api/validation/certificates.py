"""The rules of a CertificateSigningRequest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from harness.api.validation.causes import Cause, duplicate, forbidden, invalid, missing, under, unsupported
from harness.api.validation.checks import anything, at_least, each, one_of, required, struct, unique
from harness.api.validation.metadata import Rules
from harness.api.validation.names import dns_label, dns_subdomain
from harness.model.frozen import Json, dig

_USAGES = (
    "any, cert sign, client auth, code signing, content commitment, crl sign, data encipherment, decipher only, "
    "digital signature, email protection, encipher only, ipsec end system, ipsec tunnel, ipsec user, key agreement, "
    "key encipherment, microsoft sgc, netscape sgc, ocsp signing, s/mime, server auth, signing, timestamping"
)
_VERDICTS = ("Approved", "Denied")
_FINAL = (*_VERDICTS, "Failed")
_HIDDEN = "<certificate data>"


def _request(encoded: str) -> Iterator[Cause]:
    from harness.api.access import authority

    try:
        authority.read_request(encoded)
    except ValueError as error:
        yield invalid("", encoded, str(error))


def _signer_name(name: str) -> Iterator[Cause]:
    if name == "kubernetes.io/legacy-unknown":
        yield invalid("", name, "the legacy signerName is not allowed via this API version")
    if name.count("/") != 1:
        yield invalid("", name, "must be a fully qualified domain and path of the form 'example.com/signer-name'")
        return
    domain, path = name.split("/")
    for part, check in ((domain, dns_label), (path, dns_subdomain)):
        for label in part.split("."):
            if causes := list(check(label)):
                problems = (cause.message.split('": ', 1)[1] for cause in causes)
                yield from (invalid("", part, f'validating label "{label}": {problem}') for problem in problems)
                break
    if "." not in domain:
        yield invalid("", domain, "should be a domain with at least two segments separated by dots")


_spec = struct(
    request=_request,
    usages=required(each(one_of(*_USAGES.split(", ")), unique())),
    signerName=required(_signer_name),
    expirationSeconds=at_least(600, "may not specify a duration less than 600 seconds (10 minutes)"),
)


def conditions_of(request: Json, *types: str) -> list[Json]:
    """A request's conditions of these types."""
    return [each for each in dig(request, ("status", "conditions")) or () if each["type"] in types]


def _conditions(conditions: list[Json]) -> Iterator[Cause]:
    seen: list[str] = []
    for index, condition in enumerate(conditions):
        type_, status = condition["type"], condition["status"]
        allowed = ("True",) if type_ in _FINAL else ("False", "True", "Unknown")
        if not type_:
            yield missing(f"[{index}].type")
        if not status:
            yield missing(f"[{index}].status")
        elif status not in allowed:
            yield unsupported(f"[{index}].status", status, allowed)
        if type_ in _VERDICTS and {*seen, type_}.issuperset(_VERDICTS):
            yield invalid("", type_, "Approved and Denied conditions are mutually exclusive")
        if type_ in seen:
            yield duplicate(f"[{index}].type", type_)
        seen.append(type_)


def _status_change(new: Json, old: Json, subresource: str) -> Iterator[Cause]:
    yield from under("conditions", _conditions(new["status"].get("conditions", [])))
    for type_ in _FINAL:
        before, after = conditions_of(old, type_), conditions_of(new, type_)
        if len(after) < len(before):
            yield forbidden("conditions", f'updates may not remove a condition of type "{type_}"')
        elif subresource == "status" and type_ in _VERDICTS and after != before:
            change = "add" if len(after) > len(before) else "modify"
            yield forbidden("conditions", f'updates may not {change} a condition of type "{type_}"')
    certificate, issued = new["status"].get("certificate"), dig(old, ("status", "certificate"))
    if issued and certificate != issued:
        yield forbidden("certificate", "updates may not modify existing certificate content")
    elif certificate and not issued:
        from harness.api.access import authority

        try:
            authority.check_certificates(certificate)
        except ValueError as error:
            yield invalid("certificate", _HIDDEN, str(error))


@dataclass(frozen=True)
class _RequestRules(Rules):
    """Two subresources write the status, and each may change other parts of it."""

    def __call__(self, new: Json, old: Json | None = None, subresource: str = "") -> list[Cause]:
        causes = super().__call__(new, old, subresource)
        if old is not None and subresource:
            causes += under("status", _status_change(new, old, subresource))
        return causes


SIGNING_REQUEST = _RequestRules(creation=struct(spec=_spec), name=anything)
