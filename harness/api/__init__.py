"""The API server: the store, the kinds and the rules for writing them. Components use it through `Api`."""

from harness.api.client import Api
from harness.api.errors import ApiWarning
from harness.api.server import Server
from harness.api.write import Write

__all__ = ["Api", "ApiWarning", "Server", "Write"]
