"""DaemonSets: one pod on each node that suits it."""
