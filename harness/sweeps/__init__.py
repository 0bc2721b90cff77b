"""Running one test many times: under each fault that its requests can meet, or under many seeds."""

from harness.sweeps.options import FaultOptions, seed_count
from harness.sweeps.run import Outcome, Run
from harness.sweeps.sweep import Sweep

__all__ = ["FaultOptions", "Outcome", "Run", "Sweep", "seed_count"]
