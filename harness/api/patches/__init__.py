"""The patch formats, as pure functions on frozen values. Merge patch is `harness.model.frozen.merge`."""

from harness.api.patches.json_patch import json_patch, unknown_operation_keys
from harness.api.patches.strategic import strategic_merge
from harness.api.patches.three_way import three_way_merge

__all__ = ["json_patch", "strategic_merge", "three_way_merge", "unknown_operation_keys"]
