"""The API server: the store, the kinds and the rules for writing them. Components use it through `Api`."""

from harness.api.client import TEST_ACTOR, Api
from harness.api.errors import ApiWarning
from harness.api.reader import Informer, Reader
from harness.api.server import Server
from harness.api.store import Handler, Index, Indexer, Subscription
from harness.api.write import Write

__all__ = [
    "TEST_ACTOR",
    "Api",
    "ApiWarning",
    "Handler",
    "Index",
    "Indexer",
    "Informer",
    "Reader",
    "Server",
    "Subscription",
    "Write",
]
