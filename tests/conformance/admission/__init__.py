"""Cases about who may do what, and what is admitted.

A case has `setup` requests, which must succeed, and `probes`, whose answers are compared. Each family has a module.
"""
