"""Records what the real HorizontalPodAutoscaler does."""
