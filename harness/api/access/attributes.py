"""`Attributes`: a request as an authorizer sees it, and `Verdict`: the answer."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import NamedTuple

from harness.api.errors import details_of
from harness.api.users import User
from harness.core.errors import ApiError

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


class Attributes(NamedTuple):
    """Who wants to do what: to a resource, or else to a `path` such as `/healthz`."""

    user: User
    verb: str
    group: str = ""
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    path: str | None = None

    @property
    def full_resource(self) -> str:
        """As a rule names it: `pods` or `pods/log`."""
        return f"{self.resource}/{self.subresource}" if self.subresource else self.resource


class Verdict(NamedTuple):
    """Whether a request is allowed."""

    allowed: bool
    reason: str = ""
    """The binding that allows it, or the roles that the user's bindings name in vain."""


def refusal(attributes: Attributes, reason: str = "") -> ApiError:
    """The 403 for a request that is not allowed."""
    cannot = f'User "{attributes.user.name}" cannot {attributes.verb}'
    if attributes.path is not None:
        subject = "forbidden"
        message = f'{cannot} path "{attributes.path}"'
    else:
        resource = f"{attributes.resource}.{attributes.group}" if attributes.group else attributes.resource
        subject = f'{resource} "{attributes.name}" is forbidden' if attributes.name else f"{resource} is forbidden"
        scope = f'in the namespace "{attributes.namespace}"' if attributes.namespace else "at the cluster scope"
        message = f'{cannot} resource "{attributes.full_resource}" in API group "{attributes.group}" {scope}'
    text = ": ".join(filter(None, (subject, message.translate(_ESCAPES), reason)))
    return _Refusal(403, text, details=details_of(attributes.name, attributes.group, attributes.resource))


def quoted_list(values: Iterable[str]) -> str:
    """As a real server's messages show a list of names."""
    return f"[{' '.join(map(json.dumps, values))}]"


class _Refusal(ApiError):
    def to_status(self) -> dict[str, object]:
        """It has `details` even if they are empty."""
        return super().to_status() | {"details": self.details}
