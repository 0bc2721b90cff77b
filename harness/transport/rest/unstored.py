"""Resources that can only be created, and are never stored: bindings, and reviews."""

from __future__ import annotations

from harness.api.kinds import Kind
from harness.api.rest import REVIEW_KINDS

BINDING = Kind("v1", "Binding", "bindings")
KINDS = (BINDING, *REVIEW_KINDS)
