"""Profiles: which plugins each `schedulerName` runs, and the checks on a plugin that is installed."""
