"""The descheduler: reads a `descheduler/v1alpha2` policy and evicts the pods that its strategies pick."""

from harness.descheduler.plugin import DeschedulerPlugin, PluginArgs

__all__ = ["DeschedulerPlugin", "PluginArgs"]
