"""The verbs with which a test acts on a node or a pod."""
