"""Nodes that stop sending heartbeats or report trouble: their conditions, their taints and their pods' readiness."""
