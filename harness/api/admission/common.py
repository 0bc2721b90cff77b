"""What admission steps share."""

from collections.abc import Mapping

from harness.api.write import Write
from harness.core.errors import ApiError
from harness.model.objects import Key, Object


def stored(write: Write, resource: str) -> Mapping[Key, Object]:
    return write.server.store.table(resource).objects


def refusal(write: Write, *reasons: str) -> ApiError:
    """A 403 for the write."""
    kind, name = write.kind, write.new.name
    reasons = tuple(dict.fromkeys(reasons))
    why = reasons[0] if len(reasons) == 1 else f"[{', '.join(reasons)}]"
    details = {key: value for key, value in (("name", name), ("group", kind.group), ("kind", kind.plural)) if value}
    return ApiError(403, f'{kind.resource} "{name}" is forbidden: {why}', details=details)
