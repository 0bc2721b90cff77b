"""What a test uses to find failures by itself: invariants, and the crashes of `cluster.run`."""
