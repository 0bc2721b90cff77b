"""What several parts of the API server know about Ingresses."""

CLASS_ANNOTATION = "kubernetes.io/ingress.class"
"""What named an Ingress's class before `ingressClassName`."""
