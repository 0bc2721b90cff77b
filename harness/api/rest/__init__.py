"""A client's requests, above the wire: their options, their actions, and the bodies of their responses."""

from harness.api.rest.endpoints import Rest
from harness.api.rest.request import Request, Response
from harness.api.rest.watches import Watch

__all__ = ["Request", "Response", "Rest", "Watch"]
