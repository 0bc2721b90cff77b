"""Sends a review to a real server on loopback, as the API server would: over TLS, with no proxy and no redirect."""

from __future__ import annotations

import base64
import http.client
import socket
import ssl
from contextlib import closing
from functools import lru_cache
from urllib.parse import quote, urlsplit

from harness.api.webhooks.failures import CallFailed, ServerError, Unreachable
from harness.core.runtime import Runtime
from harness.core.virtual_time.timekeeper import in_real_time

_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, */*"}


def post(runtime: Runtime, address: str, url: str, ca_bundle: str, body: bytes, timeout: float) -> bytes:
    """`address` is the IP address of the URL's host."""
    parts, context = urlsplit(url), _trusting(ca_bundle)
    try:
        connection = http.client.HTTPConnection(address, parts.port or 443)
        with runtime.lock.opened(runtime.loop.clock_threads), in_real_time(), closing(connection):
            with socket.create_connection((address, connection.port), timeout) as plain:
                connection.sock = context.wrap_socket(plain, server_hostname=parts.hostname)
            path = quote(parts.path or "/", safe="/%:@")
            connection.request("POST", f"{path}?timeout={timeout}s", body, {**_HEADERS, "Host": parts.netloc})
            response = connection.getresponse()
            answer = response.read()
    except (TimeoutError, ConnectionRefusedError):
        raise
    except ssl.SSLCertVerificationError as error:
        raise Unreachable(f"tls: failed to verify certificate: x509: {error.verify_message}") from None
    except http.client.RemoteDisconnected:
        raise Unreachable("EOF") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Unreachable(str(error)) from None
    if response.status == 404:
        raise CallFailed("the server could not find the requested resource")
    if not 200 <= response.status <= 206:
        raise ServerError(answer.decode(errors="replace"))
    return answer


@lru_cache(maxsize=16)
def _trusting(ca_bundle: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # As in Go, any certificate of the bundle is trusted.
    if not ca_bundle:
        context.load_default_certs()
        return context
    try:
        context.load_verify_locations(cadata=base64.b64decode(ca_bundle).decode())
    except (ssl.SSLError, ValueError, TypeError):
        raise CallFailed("unable to load root certificates: unable to parse bytes as PEM block") from None
    return context
