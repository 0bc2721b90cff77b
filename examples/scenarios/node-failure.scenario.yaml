apiVersion: kube-harness/v1
kind: Scenario
name: a failed node's pods are replaced after about six minutes
cluster:
  nodes: [{name: worker, count: 3, cpu: 4, zones: 3}]
steps:
  - image: {glob: "web:*", ready_after: 10s}
  - apply: manifests/web.yaml
  - advance: 1m
  - expect:
      pods: {labels: app=web, spread: {over: zone, max_skew: 0}}
  - fail: worker-1
  - advance: 5m
  - expect:
      nodes: {name: worker-1, has: {"status.conditions[type=Ready].status": Unknown}}
      pods: {labels: app=web, ready: true, count: 4}
  - run_until:
      timeout: 2m
      pods: {labels: app=web, ready: true, count: 6}
