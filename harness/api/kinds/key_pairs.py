"""What is wrong with the certificate and the key of a TLS Secret, in the words of Go's `tls.X509KeyPair`."""

from __future__ import annotations

import base64
import re
from typing import NamedTuple

_PEM_BLOCK = re.compile(rb"^-----BEGIN ([ -~]*?)-----\s*$.*?^-----END \1-----", re.MULTILINE | re.DOTALL)
_SKIPPED = "input after skipping PEM blocks of the following types:"


class _Block(NamedTuple):
    """One block of a PEM file."""

    type: str
    text: bytes


def key_pair_fault(certificate_data: str, key_data: str) -> str | None:
    """Both are in base64, as a Secret holds them."""
    in_certificate, in_key = _blocks(certificate_data), _blocks(key_data)
    certificate = next((block for block in in_certificate if block.type == "CERTIFICATE"), None)
    if certificate is None:
        return _why_no_certificate([block.type for block in in_certificate])
    key = next((block for block in in_key if f" {block.type}".endswith(" PRIVATE KEY")), None)
    if key is None:
        return _why_no_key([block.type for block in in_key])
    return _mismatch(certificate.text, key.text)


def _blocks(data: str) -> list[_Block]:
    return [_Block(match[1].decode(), match[0]) for match in _PEM_BLOCK.finditer(base64.b64decode(data))]


def _why_no_certificate(types: list[str]) -> str:
    if not types:
        return "tls: failed to find any PEM data in certificate input"
    if len(types) == 1 and types[0].endswith("PRIVATE KEY"):
        return (
            "tls: failed to find certificate PEM data in certificate input, but did find a private key; "
            "PEM inputs may have been switched"
        )
    return f'tls: failed to find "CERTIFICATE" PEM block in certificate {_SKIPPED} [{" ".join(types)}]'


def _why_no_key(types: list[str]) -> str:
    if not types:
        return "tls: failed to find any PEM data in key input"
    if types == ["CERTIFICATE"]:
        return "tls: found a certificate rather than a key in the PEM for the private key"
    return f'tls: failed to find PEM block with type ending in "PRIVATE KEY" in key {_SKIPPED} [{" ".join(types)}]'


def _mismatch(certificate: bytes, key: bytes) -> str | None:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_pem_private_key
    from cryptography.x509 import InvalidVersion, load_pem_x509_certificate

    try:
        certified = load_pem_x509_certificate(certificate).public_key()
    except (ValueError, InvalidVersion, UnsupportedAlgorithm):
        return "x509: malformed certificate"
    try:
        # The key is only compared and never used, and validating one takes as long as a whole test.
        held = load_pem_private_key(key, None, unsafe_skip_rsa_key_validation=True).public_key()
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return "tls: failed to parse private key"
    if type(held) is not type(certified):
        return "tls: private key type does not match public key type"
    return None if held == certified else "tls: private key does not match public key"
