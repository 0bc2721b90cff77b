"""The life of one pod on a node, from its admission to its last status."""
