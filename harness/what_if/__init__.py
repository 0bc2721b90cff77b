"""`cluster.what_if`: what a descheduler policy would do over several cycles, worked out on a copy of the cluster.

What a drain, a failure or a release would do is the job of `harness.rehearsal`.
"""

from harness.what_if.result import Loop, Move, WhatIf

__all__ = ["Loop", "Move", "WhatIf"]
