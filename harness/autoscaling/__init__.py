"""Load, and the two autoscalers: `pods` follows the load with replicas, and `nodes` follows the pods with nodes."""
