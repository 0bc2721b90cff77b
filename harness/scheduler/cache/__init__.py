"""What the scheduler knows of nodes and of the pods on them, as objects and as NumPy columns."""
