apiVersion: kube-harness/v1
kind: Scenario
name: a budget keeps five pods serving through a drain
cluster:
  nodes: [{name: worker, count: 3, cpu: 4}]
steps:
  - image: {glob: "web:*", ready_after: 20s, stops_in: 10s}
  - apply: [manifests/web.yaml, manifests/budget.yaml]
  - run_until:
      pods: {labels: app=web, ready: true, count: 6}
  - always:
      pods: {labels: app=web, ready: true, terminating: false, count: {min: 5}}
  - drain: worker-0
  - expect:
      pods: {node: worker-0, count: 0}
      actions: {point: api.evict, failed: true, count: {min: 1}}
