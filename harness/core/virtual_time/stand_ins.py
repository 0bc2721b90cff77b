"""All the stand-ins together, in place for as long as any cluster needs them."""

from __future__ import annotations

from harness.core.virtual_time import blocking, clocks, event_loops, sockets
from harness.core.virtual_time.patching import SharedPatches

STAND_INS = SharedPatches(clocks.install, blocking.install, sockets.install, event_loops.install)
