# A front end that is spread over the zones, and a database with one member in each.
apiVersion: apps/v1
kind: Deployment
metadata: {name: front}
spec:
  replicas: 6
  selector: {matchLabels: {app: front}}
  template:
    metadata: {labels: {app: front}}
    spec:
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: front}}
      containers:
        - name: front
          image: front:1
          resources: {requests: {cpu: 500m, memory: 256Mi}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ledger}
spec:
  replicas: 3
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: topology.kubernetes.io/zone
              labelSelector: {matchLabels: {app: ledger}}
      containers:
        - name: ledger
          image: ledger:1
          resources: {requests: {cpu: 1, memory: 1Gi}}
