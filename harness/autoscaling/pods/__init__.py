"""The HorizontalPodAutoscaler of Kubernetes 1.34, with the controller manager's default flags."""
