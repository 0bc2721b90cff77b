"""Accounts of what happened in a cluster: a summary, a timeline, and the saved action log."""

from harness.report.action_log import read_actions

__all__ = ["read_actions"]
