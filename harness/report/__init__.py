"""Accounts of what happened in a cluster, for people."""
