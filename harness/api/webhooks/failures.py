"""How a call to a webhook fails."""

from __future__ import annotations

import json


class CallFailed(Exception):
    """No usable answer came, so the failure policy decides. Its text is the real server's."""


class ServerError(CallFailed):
    """The webhook's server answered with an HTTP error."""

    def __init__(self, body: str) -> None:
        quoted = json.dumps(body.strip(), ensure_ascii=False)
        super().__init__(f"an error on the server ({quoted}) has prevented the request from succeeding")


class Unreachable(Exception):
    """The request did not get through. Whoever knows its URL makes a `CallFailed` of this."""
