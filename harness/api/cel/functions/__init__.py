"""The functions that Kubernetes adds to CEL, and those of the library that answer differently there.

Each module registers its own when it is imported.
"""

from harness.api.cel.functions import (  # noqa: F401
    addresses,
    authorizer,
    collections,
    formats,
    formatting,
    quantities,
    text,
    urls,
    versions,
)
from harness.api.cel.functions.registry import DECLARED, OVERLOADS, OWN_TYPES, Overload, dispatch

__all__ = ["DECLARED", "OVERLOADS", "OWN_TYPES", "Overload", "dispatch"]
