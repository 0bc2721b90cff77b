"""Jobs: run pods until enough have succeeded, or too many have failed."""

from harness.controllers.job.controller import JobController
from harness.controllers.job.strays import StrayPodController
from harness.controllers.job.verdict import ending_of

__all__ = ["JobController", "StrayPodController", "ending_of"]
