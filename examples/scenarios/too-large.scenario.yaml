apiVersion: kube-harness/v1
kind: Scenario
name: a pod that fits nowhere says why, and runs once a node comes
cluster:
  nodes: [{name: small, count: 2, cpu: 2}]
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: training}
      spec:
        containers: [{name: main, image: "train:1", resources: {requests: {cpu: 8}}}]
  - expect:
      pods: {name: training, why_pending: 2 Insufficient cpu}
  - apply:
      apiVersion: v1
      kind: Node
      metadata: {name: large}
      status:
        capacity: {cpu: 16, memory: 64Gi, pods: 110}
        conditions: [{type: Ready, status: "True"}]
  - expect:
      pods: {name: training, node: large, phase: Running, count: 1}
