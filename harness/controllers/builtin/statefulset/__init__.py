"""StatefulSets: pods with an ordinal, a stable name and claims of their own."""

from harness.controllers.builtin.statefulset.controller import StatefulSetController

__all__ = ["StatefulSetController"]
