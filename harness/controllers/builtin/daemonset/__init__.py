"""DaemonSets: one pod on each node that suits it."""

from harness.controllers.builtin.daemonset.controller import DaemonSetController

__all__ = ["DaemonSetController"]
