"""The release of Kubernetes that is simulated."""

KUBERNETES_VERSION = "v1.34.3"
