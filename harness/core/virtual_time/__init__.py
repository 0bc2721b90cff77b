"""Shows the cluster's clock to the user's own code, and turns its sleeping into virtual time."""

from harness.core.virtual_time.freeze import freeze_time

__all__ = ["freeze_time"]
