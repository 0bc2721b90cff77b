"""The release of Kubernetes that is simulated."""

from __future__ import annotations

KUBERNETES_VERSION = "v1.34.3"
