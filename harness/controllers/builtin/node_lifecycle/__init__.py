"""Nodes that stop sending heartbeats or report trouble: their conditions, their taints and their pods' readiness."""

from harness.controllers.builtin.node_lifecycle.controller import NodeLifecycleController

__all__ = ["NodeLifecycleController"]
