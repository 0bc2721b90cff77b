"""Deployments: one ReplicaSet for each revision of the template, and the move from the old ones to the new."""

from harness.controllers.builtin.deployment.controller import DeploymentController

__all__ = ["DeploymentController"]
