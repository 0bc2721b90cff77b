"""The API server's refusals, in its own words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from harness.api.kinds import Cause, Kind
from harness.core.errors import ApiError, NotFound


class ApiWarning(UserWarning):
    """What a client would get as a `Warning` header, for a write of the test's own."""


def details_of(name: str, group: str, noun: str) -> dict[str, Any]:
    return {key: value for key, value in (("name", name), ("group", group), ("kind", noun)) if value}


def _qualified(noun: str, group: str) -> str:
    return f"{noun}.{group}" if group else noun


def not_found(kind: Kind, name: str) -> NotFound:
    return NotFound(f'{kind.resource} "{name}" not found', details=details_of(name, kind.group, kind.plural))


def already_exists(kind: Kind, name: str, *, is_being_deleted: bool = False) -> ApiError:
    message = f'{kind.resource} "{name}" already exists'
    if is_being_deleted:
        message = f"object is being deleted: {message}"
    return ApiError(409, message, reason="AlreadyExists", details=details_of(name, kind.group, kind.plural))


def conflict(kind: Kind, name: str, why: str, noun: str = "") -> ApiError:
    noun = noun or kind.plural
    message = f'Operation cannot be fulfilled on {_qualified(noun, kind.group)} "{name}": {why}'
    return ApiError(409, message, details=details_of(name, kind.group, noun))


def modified(kind: Kind, name: str) -> ApiError:
    why = "the object has been modified; please apply your changes to the latest version and try again"
    return conflict(kind, name, why)


class Superseded(ApiError):
    """The object was written to while an update of it was being admitted. The request path tries that one again."""

    def __init__(self, kind: Kind, name: str) -> None:
        conflict = modified(kind, name)
        super().__init__(conflict.code, conflict.message, details=conflict.details)


def replaced(kind: Kind, name: str, wanted_uid: str, uid: str) -> ApiError:
    return conflict(kind, name, f"Precondition failed: UID in precondition: {wanted_uid}, UID in object meta: {uid}")


def forbidden(kind: Kind, name: str, why: str, causes: Sequence[Cause] = ()) -> ApiError:
    details = details_of(name, kind.group, kind.plural) | ({"causes": [c._asdict() for c in causes]} if causes else {})
    subject = f'{kind.resource} "{name}"' if name else kind.resource
    return ApiError(403, f"{subject} is forbidden: {why}", details=details)


def invalid(kind: Kind, name: str, causes: Sequence[Cause]) -> ApiError:
    return invalid_value(kind.kind, (kind.stored_as or kind).group, name, causes)


def invalid_value(noun: str, group: str, name: str, causes: Sequence[Cause]) -> ApiError:
    """A 422 about what is not a stored kind, such as a Scale or a request's options."""
    problems = list(dict.fromkeys(map(str, causes)))
    summary = problems[0] if len(problems) == 1 else f"[{', '.join(problems)}]"
    details = {**details_of(name, group, noun), "causes": [cause._asdict() for cause in causes]}
    return ApiError(422, f'{_qualified(noun, group)} "{name}" is invalid: {summary}', details=details)


def untyped(message: str) -> ApiError:
    """A mistake of the client's that the real server reports as its own, with no reason."""
    return ApiError(500, message, reason="")
