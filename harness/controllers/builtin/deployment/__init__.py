"""Deployments: one ReplicaSet for each revision of the template, and the move from the old ones to the new."""
