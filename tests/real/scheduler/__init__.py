"""Recorders of what the real kube-scheduler does."""
