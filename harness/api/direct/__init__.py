"""The test's own hands: `apply`, `load`, a patch that may touch the status, and a cluster's first state."""

from typing import TYPE_CHECKING

from harness.api.direct.applying import apply, assume_applied, patch
from harness.api.direct.meddling import discard, touch
from harness.api.direct.placeholders import add_placeholders, placeholder
from harness.api.direct.starting import bootstrap, copy_state, new_api, serve_usage
from harness.core.loading import lazy_names

if TYPE_CHECKING:
    from harness.api.direct.loading import load, supply_accounts
else:
    __getattr__, __dir__ = lazy_names(__name__, {"load": "loading", "supply_accounts": "loading"})

__all__ = [
    "add_placeholders",
    "apply",
    "assume_applied",
    "bootstrap",
    "copy_state",
    "discard",
    "load",
    "new_api",
    "patch",
    "placeholder",
    "serve_usage",
    "supply_accounts",
    "touch",
]
