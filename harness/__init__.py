"""A whole Kubernetes cluster in memory: scriptable, deterministic, and ready in milliseconds."""

from harness import make
from harness.cluster import Cluster
from harness.core.action import Action
from harness.core.errors import (
    ApiError,
    ConfigError,
    LostResponse,
    ManifestError,
    NotFound,
    NotSettled,
    NotSimulatedWarning,
    PluginError,
    UnhandledAction,
    Unsupported,
    WaitTimeout,
)
from harness.core.log import Actions
from harness.core.status import Status
from harness.model.objects import Object

__all__ = [
    "Action",
    "Actions",
    "ApiError",
    "Cluster",
    "ConfigError",
    "LostResponse",
    "ManifestError",
    "NotFound",
    "NotSettled",
    "NotSimulatedWarning",
    "Object",
    "PluginError",
    "Status",
    "UnhandledAction",
    "Unsupported",
    "WaitTimeout",
    "make",
]
