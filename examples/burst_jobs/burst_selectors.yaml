# Workers burst to the virtual node when our own nodes are full...
apiVersion: eci.aliyun.com/v1
kind: Selector
metadata:
  name: burst-workers
spec:
  objectLabels:
    matchLabels: {role: worker}
  policy:
    normalNodePrefer: {}
  effect:
    labels: {billing: serverless}
---
# ...except those that handle confidential data.
apiVersion: eci.aliyun.com/v1
kind: Selector
metadata:
  name: keep-confidential-at-home
spec:
  priority: 10
  objectLabels:
    matchLabels: {data: confidential}
  policy:
    normalNodeOnly: {}
