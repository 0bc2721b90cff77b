"""Jobs: run pods until enough have succeeded, or too many have failed."""

from harness.controllers.builtin.job.controller import JobController
from harness.controllers.builtin.job.orphans import StrayPodController
from harness.controllers.builtin.job.verdict import ending_of

__all__ = ["JobController", "StrayPodController", "ending_of"]
