"""Who owns which field of an object, and server-side apply. Pure functions on frozen values."""

from harness.api.ownership.apply import LAST_APPLIED, apply_configuration
from harness.api.ownership.managers import ManagedFields, Manager, as_managed_fields
from harness.api.ownership.scale import from_scale_owners, to_scale_owners
from harness.api.ownership.tracking import differ_only_in_time, reset_fields, track_update

__all__ = [
    "LAST_APPLIED",
    "ManagedFields",
    "Manager",
    "apply_configuration",
    "as_managed_fields",
    "differ_only_in_time",
    "from_scale_owners",
    "reset_fields",
    "to_scale_owners",
    "track_update",
]
