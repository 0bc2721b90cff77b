"""One attempt at a pod: the scheduling cycle that picks a node, and the binding cycle that puts the pod there."""
