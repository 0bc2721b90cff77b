"""What a descheduler policy would do over several cycles, worked out on a copy of the cluster."""

from harness.what_if.result import Loop, Move, WhatIf
from harness.what_if.simulation import what_if

__all__ = ["Loop", "Move", "WhatIf", "what_if"]
