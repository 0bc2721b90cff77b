"""The cluster's certificate authority. It signs the HTTPS server's certificate, and CertificateSigningRequests.

There is one for each process, made on first use, and its key never leaves memory.
"""

from __future__ import annotations

import base64
from collections.abc import Collection
from datetime import datetime, timedelta
from functools import cache
from typing import cast

import trustme
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from harness.api.users import AUTHENTICATED, CREDENTIAL_ID, User

_BACKDATING = timedelta(minutes=5)
_SHORT_LIFETIME = timedelta(hours=8)
_PURPOSES = {"client auth": ExtendedKeyUsageOID.CLIENT_AUTH, "server auth": ExtendedKeyUsageOID.SERVER_AUTH}


@cache
def authority() -> trustme.CA:
    return trustme.CA(organization_name="kube-harness")


def read_request(encoded: str) -> x509.CertificateSigningRequest:
    """From a CertificateSigningRequest's `spec.request`, or `ValueError`."""
    pem = base64.b64decode(encoded)
    if b"-----BEGIN CERTIFICATE REQUEST-----" not in pem:
        raise ValueError("PEM block type must be CERTIFICATE REQUEST")
    try:
        request = x509.load_pem_x509_csr(pem)
        if not request.is_signature_valid:
            raise ValueError("its signature is not valid")
        alternative_names(request)  # Extensions are parsed on first use.
    except (UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension) as error:
        raise ValueError(str(error)) from None
    return request


def check_certificates(encoded: str) -> None:
    """Raise `ValueError` unless a `status.certificate` makes sense."""
    pem = base64.b64decode(encoded)
    if b"-----BEGIN CERTIFICATE-----" not in pem:
        raise ValueError("must contain at least one CERTIFICATE PEM block")
    x509.load_pem_x509_certificates(pem)


def subject_of(signed: x509.CertificateSigningRequest | x509.Certificate) -> tuple[str, list[str]]:
    """The common name and the organizations, which Kubernetes takes for a user and their groups."""
    names = signed.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
    organizations = signed.subject.get_attributes_for_oid(NameOID.ORGANIZATION_NAME)
    return str(names[-1].value) if names else "", [str(each.value) for each in organizations]


def alternative_names(request: x509.CertificateSigningRequest) -> list[x509.GeneralName]:
    values = [extension.value for extension in request.extensions]
    return [name for value in values if isinstance(value, x509.SubjectAlternativeName) for name in value]


def sign(request: x509.CertificateSigningRequest, usages: Collection[str], now: datetime, lifetime: timedelta) -> str:
    """A certificate, as `status.certificate` holds it."""
    issuer = x509.load_pem_x509_certificate(authority().cert_pem.bytes())
    key = cast(EllipticCurvePrivateKey, serialization.load_pem_private_key(authority().private_key_pem.bytes(), None))
    start = now - _BACKDATING
    end = (now if lifetime < _SHORT_LIFETIME else start) + lifetime
    builder = x509.CertificateBuilder(
        issuer.subject, request.subject, request.public_key(), x509.random_serial_number(), start, end
    )
    key_id = issuer.extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value
    builder = builder.add_extension(x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(key_id), False)
    builder = builder.add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
    purposes = [purpose for usage, purpose in _PURPOSES.items() if usage in usages]
    builder = builder.add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
    signs, enciphers = "digital signature" in usages, "key encipherment" in usages
    if signs or enciphers:
        builder = builder.add_extension(x509.KeyUsage(signs, False, enciphers, *[False] * 6), critical=True)
    if names := alternative_names(request):
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    return base64.b64encode(builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)).decode()


def user_of(der: bytes, now: datetime) -> User | None:
    """Whom a certificate of this authority stands for at the cluster's time, if anybody."""
    certificate = x509.load_der_x509_certificate(der)
    name, groups = subject_of(certificate)
    if not name or not certificate.not_valid_before_utc <= now <= certificate.not_valid_after_utc:
        return None
    extra = {CREDENTIAL_ID: [f"X509SHA256={certificate.fingerprint(hashes.SHA256()).hex()}"]}
    return User(name, tuple(dict.fromkeys((*groups, AUTHENTICATED))), extra=extra)
