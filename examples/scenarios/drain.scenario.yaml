apiVersion: kube-harness/v1
kind: Scenario
name: the web tier survives a drain
cluster:
  nodes: [{name: worker, count: 3, cpu: 4, memory: 16Gi}]
steps:
  - apply: manifests/web.yaml
  - react: {point: api.evict, times: 2, raises: 429}
  - drain: worker-0
  - advance: 5m
  - expect:
      pods: {labels: app=web, phase: Running, count: 6}
      actions: {point: api.evict, failed: true, count: 2}
