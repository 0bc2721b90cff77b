"""Reading and checking a KubeSchedulerConfiguration."""
