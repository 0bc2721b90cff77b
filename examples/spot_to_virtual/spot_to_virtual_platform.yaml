# 40% of the web pods run on cheap capacity. The virtual node counts as such, or a Strict policy would keep them off it.
apiVersion: placement-policy.scheduling.x-k8s.io/v1alpha1
kind: PlacementPolicy
metadata:
  name: web-on-cheap-capacity
spec:
  enforcementMode: Strict
  podSelector:
    matchLabels: {app: web}
  nodeSelector:
    matchExpressions:
    - {key: capacity, operator: In, values: [spot, virtual]}
  policy:
    targetSize: 40%
---
# A web pod tolerates the virtual node only once the scheduler has failed it.
apiVersion: eci.aliyun.com/v1
kind: Selector
metadata:
  name: burst-web
spec:
  objectLabels:
    matchLabels: {app: web}
  policy:
    normalNodePrefer: {}
  effect:
    labels: {burst: "true"}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 10
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      # The descheduler evicts a pod when a node that it prefers has room for it.
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchExpressions:
              - {key: capacity, operator: In, values: [spot]}
      containers:
      - name: web
        image: web:1
        resources:
          requests: {cpu: "1"}
