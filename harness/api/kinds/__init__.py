"""What differs from kind to kind. Everything else in the API server is driven by these rows."""

from harness.api.kinds.kind import Cause, Kind
from harness.api.kinds.registry import Kinds

__all__ = ["Cause", "Kind", "Kinds"]
