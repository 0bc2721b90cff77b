# Each game server needs two host ports of its own, which the scheduler picks.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: game
spec:
  replicas: 5
  selector:
    matchLabels: {app: game}
  template:
    metadata:
      labels: {app: game}
      annotations:
        offers.kube-harness.io/type: stateless
        offers.kube-harness.io/ports: "2"
    spec:
      schedulerName: offers
      containers:
      - name: server
        image: game:1
        resources:
          requests: {cpu: "1"}
