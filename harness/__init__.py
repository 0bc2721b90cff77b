"""A whole Kubernetes cluster in memory: scriptable, deterministic, and ready in milliseconds.

Each name is imported when it is first used, so that the command line starts at once. PYTEST_DONT_REWRITE
"""

from importlib import import_module
from typing import TYPE_CHECKING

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
    "TimeBudgetExceeded",
    "UnhandledAction",
    "Unsupported",
    "WaitTimeout",
    "make",
]

_HOMES = [
    "core.action",
    "core.errors",
    "core.log",
    "core.status",
    "model.objects",
    "agent",
    "api",
    "cluster",
    "controllers",
    "descheduler",
    "fakes",
    "scheduler",
    "transport",
]
"""Where the names above are defined, the cheapest to import first."""

if not TYPE_CHECKING:

    def __getattr__(name):
        if name == "make":
            return import_module("harness.make")
        for home in _HOMES if name in __all__ else ():
            if hasattr(module := import_module(f"harness.{home}"), name):
                globals()[name] = getattr(module, name)
                return globals()[name]
        raise AttributeError(f"module 'harness' has no attribute {name!r}")

    def __dir__():
        return __all__
