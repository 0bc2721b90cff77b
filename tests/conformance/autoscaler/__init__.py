"""Stories of a HorizontalPodAutoscaler, which are played alike on a real control plane and on the harness."""
