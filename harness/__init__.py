"""A whole Kubernetes cluster in memory: scriptable, deterministic, and ready in milliseconds.

Each name is imported when it is first used, so that the command line starts at once. PYTEST_DONT_REWRITE
"""

from typing import TYPE_CHECKING

from harness.core.loading import lazy_names

if TYPE_CHECKING:
    from harness import make
    from harness.agent import DrainError
    from harness.api import ApiWarning
    from harness.cluster import Cluster
    from harness.controllers import Controller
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
        Stopped,
        Stuck,
        TimeBudgetExceeded,
        UnhandledAction,
        Unsupported,
        WaitTimeout,
    )
    from harness.core.log import Actions
    from harness.core.status import Status
    from harness.descheduler import DeschedulerPlugin, PolicyWarning
    from harness.fakes import FakePlugin
    from harness.model.objects import Object
    from harness.model.rendering import helm, kustomize
    from harness.programs.containers.container import container
    from harness.scheduler import Decision, SchedulerPlugin
    from harness.transport import ExecResult

__all__ = [
    "Action",
    "Actions",
    "ApiError",
    "ApiWarning",
    "Cluster",
    "ConfigError",
    "Controller",
    "Decision",
    "DeschedulerPlugin",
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
    "PolicyWarning",
    "SchedulerPlugin",
    "Status",
    "Stopped",
    "Stuck",
    "TimeBudgetExceeded",
    "UnhandledAction",
    "Unsupported",
    "WaitTimeout",
    "container",
    "helm",
    "kustomize",
    "make",
]

_HOMES = {
    "Action": "core.action",
    "Actions": "core.log",
    "ApiError": "core.errors",
    "ApiWarning": "api",
    "Cluster": "cluster",
    "ConfigError": "core.errors",
    "Controller": "controllers",
    "Decision": "scheduler",
    "DeschedulerPlugin": "descheduler",
    "DrainError": "agent",
    "ExecResult": "transport",
    "FakePlugin": "fakes",
    "LostResponse": "core.errors",
    "ManifestError": "core.errors",
    "NotFound": "core.errors",
    "NotSettled": "core.errors",
    "NotSimulatedWarning": "core.errors",
    "Object": "model.objects",
    "PluginError": "core.errors",
    "PolicyWarning": "descheduler",
    "SchedulerPlugin": "scheduler",
    "Status": "core.status",
    "Stopped": "core.errors",
    "Stuck": "core.errors",
    "TimeBudgetExceeded": "core.errors",
    "UnhandledAction": "core.errors",
    "Unsupported": "core.errors",
    "WaitTimeout": "core.errors",
    "container": "programs.containers.container",
    "helm": "model.rendering",
    "kustomize": "model.rendering",
    "make": "make",
}
"""The module that defines each of the names above."""

if not TYPE_CHECKING:
    __getattr__, _ = lazy_names(__name__, _HOMES)

    def __dir__():
        return __all__
