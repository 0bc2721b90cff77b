"""Read-only Kubernetes objects, and the rules for reading them that several components share."""
