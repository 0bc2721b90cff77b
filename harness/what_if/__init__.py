"""What a descheduler policy would do over several cycles, worked out on a copy of the cluster."""

from harness.what_if.result import Loop, Move, WhatIf

__all__ = ["Loop", "Move", "WhatIf"]
