"""What differs from kind to kind. Everything else in the API server is driven by these rows."""

from harness.api.kinds.kind import Kind, ScalePaths
from harness.api.kinds.registry import Kinds
from harness.api.kinds.unserved import is_unserved
from harness.api.validation import Cause

__all__ = ["Cause", "Kind", "Kinds", "ScalePaths", "is_unserved"]
