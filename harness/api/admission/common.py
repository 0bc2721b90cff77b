"""What admission steps share."""

from __future__ import annotations

from harness.api.write import Write
from harness.core.errors import ApiError


def refusal(write: Write, *reasons: str, is_mutating: bool = False) -> ApiError:
    """A 403 for the write. A mutating step knows an object with `generateName` only by that."""
    kind, name = write.kind, write.new.name
    if is_mutating and write.call.has_generated_name:
        name = write.new["metadata"]["generateName"]
    reasons = tuple(dict.fromkeys(reasons))
    why = reasons[0] if len(reasons) == 1 else f"[{', '.join(reasons)}]"
    details = {key: value for key, value in (("name", name), ("group", kind.group), ("kind", kind.plural)) if value}
    return ApiError(403, f'{kind.resource} "{name}" is forbidden: {why}', details=details)
