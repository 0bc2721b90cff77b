"""A whole Kubernetes cluster in memory: scriptable, deterministic, and ready in milliseconds."""

from harness import make
from harness.agent import DrainError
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
    TimeBudgetExceeded,
    UnhandledAction,
    Unsupported,
    WaitTimeout,
)
from harness.core.log import Actions
from harness.core.status import Status
from harness.fakes import FakePlugin
from harness.model.objects import Object
from harness.transport import ExecResult

__all__ = [
    "Action",
    "Actions",
    "ApiError",
    "Cluster",
    "ConfigError",
    "DrainError",
    "ExecResult",
    "FakePlugin",
    "LostResponse",
    "ManifestError",
    "NotFound",
    "NotSettled",
    "NotSimulatedWarning",
    "Object",
    "PluginError",
    "Status",
    "TimeBudgetExceeded",
    "UnhandledAction",
    "Unsupported",
    "WaitTimeout",
    "make",
]
