"""Calling webhooks: who answers one, how its review gets there, and conversion. Admission is in `admission.webhooks`.

A webhook is called in the middle of a request, under the cluster's lock. Whatever answers may still call the cluster:
the lock is opened to other threads meanwhile, and their requests don't settle it.
"""
