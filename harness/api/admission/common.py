"""What admission steps share."""

from harness.api.write import Write
from harness.core.errors import ApiError


def refusal(write: Write, *reasons: str) -> ApiError:
    """A 403 for the write."""
    kind, name = write.kind, write.new.name
    reasons = tuple(dict.fromkeys(reasons))
    why = reasons[0] if len(reasons) == 1 else f"[{', '.join(reasons)}]"
    details = {key: value for key, value in (("name", name), ("group", kind.group), ("kind", kind.plural)) if value}
    return ApiError(403, f'{kind.resource} "{name}" is forbidden: {why}', details=details)
