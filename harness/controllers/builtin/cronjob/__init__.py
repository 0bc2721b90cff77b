"""CronJobs: a Job for each time in a schedule."""

from harness.controllers.builtin.cronjob.controller import CronJobController

__all__ = ["CronJobController"]
