"""The API server: the store, the kinds and the rules for writing them. Components use it through `Api`."""

from harness.api.client import Api
from harness.api.server import Server

__all__ = ["Api", "Server"]
