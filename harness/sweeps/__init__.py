"""Running one test many times: under each fault that its requests can meet, or under many seeds."""

from harness.sweeps.options import FaultOptions, seed_count
from harness.sweeps.run import Run
from harness.sweeps.sweep import Outcome, Sweep, Trial, Trials

__all__ = ["FaultOptions", "Outcome", "Run", "Sweep", "Trial", "Trials", "seed_count"]
