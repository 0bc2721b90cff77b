"""The API server: the store, the kinds and the rules for writing them. Components use it through `Api`."""

from harness.api.call import TEST_ACTOR, Call
from harness.api.client import Api
from harness.api.errors import ApiWarning
from harness.api.reader import Informer, Reader
from harness.api.store import Handler, Index, Indexer, Subscription
from harness.api.users import ADMINISTRATOR, User
from harness.api.write import Write
from harness.api.writer import Writer

__all__ = [
    "ADMINISTRATOR",
    "TEST_ACTOR",
    "Api",
    "ApiWarning",
    "Call",
    "Handler",
    "Index",
    "Indexer",
    "Informer",
    "Reader",
    "Subscription",
    "User",
    "Write",
    "Writer",
]
