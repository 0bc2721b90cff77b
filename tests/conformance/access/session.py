"""`Session`: makes a conversation's requests over HTTPS, and keeps the answers without what differs by chance."""

import base64
import http.client
import json
import re
import ssl
from contextlib import closing

from cryptography import x509

_BY_CHANCE = {
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "UID",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ": "TIME",
    r"X509SHA256=\w+": "X509SHA256",
    r"realkube|https://kubernetes\.default\.svc\.cluster\.local": "ISSUER",
}
_LEFT_OUT = ("managedFields", "resourceVersion", "request", "ca.crt")


class Session:
    """`settle` gives caches and controllers their time."""

    def __init__(self, port, authority, token, settle):
        self._port = port
        self._authority = authority
        self._token = token
        self.settle = settle
        self.answers = []

    def arrange(self, method, path, body=None, **options):
        """A request that must succeed, and whose answer is not compared."""
        code, result = self._send(method, path, body, **options)
        assert code < 300, result
        return result

    def ask(self, method, path, body=None, **options):
        code, result = self._send(method, path, body, **options)
        text = json.dumps({"request": f"{method} {path}", "code": code, "body": _comparable(result)})
        for pattern, stand_in in _BY_CHANCE.items():
            text = re.sub(pattern, stand_in, text)
        self.answers.append(json.loads(text))
        return result

    def _send(self, method, path, body, *, user=None, groups=(), token=None, certificate=None, headers=()):
        """`user` and `groups` are impersonated. `certificate` is a file with a client's certificate and key."""
        context = ssl.create_default_context(cafile=self._authority)
        payload = b"" if body is None else json.dumps(body).encode()
        patch_type = "apply-patch+yaml" if "fieldManager" in path else "merge-patch+json"
        content_type = f"application/{patch_type if method == 'PATCH' else 'json'}"
        headers = [*headers, ("Content-Type", content_type), ("Content-Length", len(payload))]
        headers += [("Impersonate-Group", group) for group in groups]
        if user:
            headers.append(("Impersonate-User", user))
        if certificate:
            context.load_cert_chain(certificate)
        else:
            headers.append(("Authorization", f"Bearer {token or self._token}"))
        with closing(http.client.HTTPSConnection("127.0.0.1", self._port, context=context, timeout=20)) as connection:
            connection.putrequest(method, path)
            for header in headers:
                connection.putheader(*header)
            connection.endheaders(payload)
            response = connection.getresponse()
            text = response.read().decode()
        return response.status, json.loads(text) if "json" in response.getheader("Content-Type", "") else text


def _comparable(value, key=""):
    if isinstance(value, dict):
        return {name: _comparable(each, name) for name, each in value.items() if name not in _LEFT_OUT}
    if isinstance(value, list):
        items = [_comparable(each) for each in value]
        # A real server visits bindings in no fixed order.
        return sorted(items, key=lambda item: json.dumps(item, sort_keys=True)) if key.endswith("Rules") else items
    if key == "token" and value:
        return _claims(value)
    if key == "certificate":
        return _contents(base64.b64decode(value))
    return value


def _claims(token):
    """With the lifetime in place of the times. A Secret holds its token in base64."""
    if token.startswith("ZXlK"):
        token = base64.b64decode(token).decode()
    if not token.startswith("eyJ"):
        return token
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    issued = claims.get("iat", 0)
    return claims | {name: claims[name] - issued for name in ("iat", "nbf", "exp") if name in claims}


def _contents(pem):
    try:
        certificate = x509.load_pem_x509_certificate(pem)
    except ValueError:
        return pem.decode()
    extensions = [each for each in certificate.extensions if not isinstance(each.value, x509.AuthorityKeyIdentifier)]
    return {
        "subject": certificate.subject.rfc4514_string(),
        "seconds": (certificate.not_valid_after_utc - certificate.not_valid_before_utc).total_seconds(),
        "extensions": sorted(f"{each.value!r}, critical={each.critical}" for each in extensions),
    }
