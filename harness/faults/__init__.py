"""Finding the failures that nobody thought of: invariants, faults in clients' requests, and crashes."""
