"""What stands in for a container runtime: the interface, image scripts, and the probing of what runs."""
