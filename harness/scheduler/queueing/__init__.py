"""The scheduling queue: which pod is tried next, and which events bring an unschedulable one back."""
