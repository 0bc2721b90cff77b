"""What several parts of the API server know about Ingresses."""

from __future__ import annotations

CLASS_ANNOTATION = "kubernetes.io/ingress.class"
"""What named an Ingress's class before `ingressClassName`."""
