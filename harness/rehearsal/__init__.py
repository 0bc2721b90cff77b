"""Rehearsing one drain, failure or release: what stays Pending, which budget blocks, and what is down for how long.

This answers `kube-harness what-if --drain`, `--fail` and `--apply`, on a cluster that was made for the question. What a
descheduler policy would do is the job of `harness.what_if`.
"""
