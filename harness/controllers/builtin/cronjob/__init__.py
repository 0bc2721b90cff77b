"""CronJobs: a Job for each time in a schedule."""
