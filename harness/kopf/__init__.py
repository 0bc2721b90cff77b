"""kopf operators as programs. kopf is an optional dependency: `pip install kube-harness[kopf]`."""

from harness.kopf.running import operator

__all__ = ["operator"]
