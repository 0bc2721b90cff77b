"""How a cluster is put together: `components` lists its parts, and `assembly` starts and forks them."""

from harness.wiring.assembly import Wiring
from harness.wiring.settings import Settings

__all__ = ["Settings", "Wiring"]
