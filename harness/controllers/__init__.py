"""The built-in controllers, and the reconcile loop on which they and users' own run."""

from harness.controllers.framework.controller import Controller

__all__ = ["Controller"]
