"""Persistent volumes: binding claims, provisioning, reclaiming, and protecting what is in use."""
