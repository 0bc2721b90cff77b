"""The API server's refusals, in its own words."""

from collections.abc import Sequence
from typing import Any

from harness.api.kinds import Cause, Kind
from harness.core.errors import ApiError, NotFound


def _details(kind: Kind, name: str, noun: str) -> dict[str, Any]:
    return {key: value for key, value in (("name", name), ("group", kind.group), ("kind", noun)) if value}


def not_found(kind: Kind, name: str) -> NotFound:
    return NotFound(f'{kind.resource} "{name}" not found', details=_details(kind, name, kind.plural))


def already_exists(kind: Kind, name: str) -> ApiError:
    message = f'{kind.resource} "{name}" already exists'
    return ApiError(409, message, reason="AlreadyExists", details=_details(kind, name, kind.plural))


def conflict(kind: Kind, name: str, why: str) -> ApiError:
    message = f'Operation cannot be fulfilled on {kind.resource} "{name}": {why}'
    return ApiError(409, message, details=_details(kind, name, kind.plural))


def invalid(kind: Kind, name: str, causes: Sequence[Cause]) -> ApiError:
    problems = [f"{cause.field}: {cause.message}" for cause in causes]
    summary = problems[0] if len(problems) == 1 else f"[{', '.join(problems)}]"
    details = {**_details(kind, name, kind.kind), "causes": [cause._asdict() for cause in causes]}
    return ApiError(
        422, f'{kind.kind}{"." * bool(kind.group)}{kind.group} "{name}" is invalid: {summary}', details=details
    )
