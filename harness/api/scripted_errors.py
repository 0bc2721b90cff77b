"""Gives a scripted error that has only a code the words and details that a real server has for that request.

Clients tell errors apart by more than the code: by the reason, by the message, and by whether the body is JSON.
"""

from __future__ import annotations

from typing import Any

from harness.api import errors
from harness.api.access.attributes import Attributes, refusal
from harness.api.call import Call
from harness.core.errors import ApiError, NotFound, Throttled

_UNAVAILABLE = "the server is currently unable to handle the request"
_BUDGET = "Cannot evict pod as it would violate the pod's disruption budget."
_STORAGE = "etcdserver: request timed out"


class _Timeout(ApiError):
    def to_status(self) -> dict[str, Any]:
        """It has `details` even if they are empty."""
        return super().to_status() | {"details": self.details}


def as_a_server_says(scripted: ApiError, call: Call[Any]) -> ApiError:
    """The error for a client to get. A reason, details and a `Retry-After` that the test gave are kept."""
    real = _usual_error(scripted, call)
    if real is None:
        return scripted
    real.details |= scripted.details
    if scripted.has_own_reason:
        real.reason = scripted.reason
    return real


def _usual_error(scripted: ApiError, call: Call[Any]) -> ApiError | None:
    match scripted.code:
        case 403:
            return _forbidden(call)
        case 404:
            return _not_found(call)
        case 409:
            return _conflict(scripted, call)
        case 429:
            return _too_many_requests(scripted, call)
        case 500:
            return ApiError(500, f"Internal error occurred: {_STORAGE}", details={"causes": [{"message": _STORAGE}]})
        case 503:
            return ApiError(503, _UNAVAILABLE)
        case 504:
            return _Timeout(504, "Timeout: request did not complete within the allotted timeout")
    return None


def _creates_object(call: Call[Any]) -> bool:
    return call.verb == "create" and call.subresource is None


def _forbidden(call: Call[Any]) -> ApiError:
    namespace, name = call.key
    named = "" if _creates_object(call) or call.verb == "deletecollection" else name
    kind = call.kind
    return refusal(Attributes(call.user, call.verb, kind.group, kind.plural, call.subresource or "", namespace, named))


def _not_found(call: Call[Any]) -> ApiError:
    namespace, name = call.key
    if _creates_object(call) and namespace:
        return NotFound(f'namespaces "{namespace}" not found', details=errors.details_of(namespace, "", "namespaces"))
    if _creates_object(call) or not name:
        return NotFound("the server could not find the requested resource")
    return errors.not_found(call.kind, name)


def _conflict(scripted: ApiError, call: Call[Any]) -> ApiError:
    exists = scripted.reason == "AlreadyExists" if scripted.has_own_reason else _creates_object(call)
    return (errors.already_exists if exists else errors.modified)(call.kind, call.key[1])


def _too_many_requests(scripted: ApiError, call: Call[Any]) -> ApiError | None:
    if call.subresource == "eviction" and "retryAfterSeconds" not in scripted.details:
        return ApiError(429, _BUDGET)
    if scripted.has_own_reason or scripted.details.keys() - {"retryAfterSeconds"}:
        return None  # Plain text has no room for them.
    return Throttled()
