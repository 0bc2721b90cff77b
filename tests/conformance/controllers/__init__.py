"""Scenarios that run alike against kube-controller-manager and against the harness."""
