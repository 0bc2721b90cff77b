"""The built-in controllers, and the reconcile loop on which they and users' own run."""

from harness.controllers.controller import Controller
from harness.controllers.registry import start_controllers

__all__ = ["Controller", "start_controllers"]
