"""A whole Kubernetes cluster in memory."""

from harness.core.errors import NotSimulatedWarning

__all__ = ["NotSimulatedWarning"]
