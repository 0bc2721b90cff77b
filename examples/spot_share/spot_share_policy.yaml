# Keep 40% of the web pods on spot nodes, and the rest off them.
apiVersion: placement-policy.scheduling.x-k8s.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: web-on-spot
spec:
  weight: 100
  enforcementMode: Strict
  podSelector:
    matchLabels: {app: web}
  nodeSelector:
    matchLabels: {capacity: spot}
  policy:
    action: Must
    targetSize: 40%
