apiVersion: kube-harness/v1
kind: Scenario
name: an urgent pod takes the place of a web pod
cluster:
  nodes: [{name: only, cpu: 3}]
steps:
  - apply: manifests/web.yaml
  - apply:
      - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: urgent}, value: 1000}
      - apiVersion: v1
        kind: Pod
        metadata: {name: rescue}
        spec:
          priorityClassName: urgent
          containers: [{name: main, image: "rescue:1", resources: {requests: {cpu: 500m}}}]
  - advance: 1m
  - expect:
      pods:
        - {name: rescue, phase: Running}
        - {labels: app=web, phase: Pending, count: 1, why_pending: Insufficient cpu}
      actions:
        order: [scheduler.post_filter, {point: api.delete, name: "web-*"}, {point: scheduler.bind, name: rescue}]
