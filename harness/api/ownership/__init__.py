"""Who owns which field of an object, and server-side apply. Pure functions on frozen values."""

from harness.api.ownership.apply import apply_configuration
from harness.api.ownership.compare import compare_objects
from harness.api.ownership.managers import NO_MANAGERS, ManagedFields, Manager, as_managed_fields, record_update

__all__ = [
    "NO_MANAGERS",
    "ManagedFields",
    "Manager",
    "apply_configuration",
    "as_managed_fields",
    "compare_objects",
    "record_update",
]
