apiVersion: kube-harness/v1
kind: Scenario
name: a DaemonSet outlasts a drain, and reaches a node once its taint is gone
cluster:
  nodes:
    - {name: worker, count: 2}
    - {name: gpu, taints: ["gpu=true:NoSchedule"]}
steps:
  - apply:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: logs}
      spec:
        selector: {matchLabels: {app: logs}}
        template:
          metadata: {labels: {app: logs}}
          spec: {containers: [{name: shipper, image: "shipper:2"}]}
  - drain: worker-0
  - expect:
      pods: [{node: worker-*, ready: true, count: 2}, {node: gpu, count: 0}]
  - patch: {kind: Node, name: gpu, patch: {spec: {taints: null}}}
  - expect:
      pods: {labels: app=logs, spread: {over: node, each: 1}, count: 3}
