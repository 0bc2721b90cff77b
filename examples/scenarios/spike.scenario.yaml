apiVersion: kube-harness/v1
kind: Scenario
name: a spike brings pods and then nodes, and lets both go
steps:
  - node_group: {name: pool, min_size: 1, max_size: 6, starts_in: 2m, zones: 3, cpu: 4, memory: 16Gi}
  - apply: manifests/shop.yaml
  - demand: {workload: shop, cpu: 800m}
  - advance: 10m
  - expect: {pods: {labels: app=shop, ready: true, count: 2}, nodes: {count: 1}}

  # Six cores at half of a core for each pod. The pods come first, and wait for their nodes.
  - demand: {workload: shop, cpu: 6}
  - advance: 1m
  - expect: {pods: {phase: Pending, why_pending: Insufficient cpu}, nodes: {count: 1}}
  - run_until: {pods: {labels: app=shop, ready: true, count: 12}, timeout: 10m}
  - expect: {nodes: {count: 3}, pods: {spread: {over: zone, domains: 3}}}

  # Pods go after five calm minutes, and nodes after ten more. One pod at least serves throughout.
  - always: {pods: {labels: app=shop, ready: true, terminating: false, count: {min: 1}}}
  - demand: {workload: shop, cpu: 800m}
  - advance: 6m
  - expect: {pods: {labels: app=shop, count: 2}, nodes: {count: 3}}
  - run_until: {nodes: {count: 1}, timeout: 30m}
  - expect:
      pods: {labels: app=shop, ready: true, count: 2}
      actions: {order: [{point: api.update, actor: horizontal-pod-autoscaler}, autoscaler.scale_up, autoscaler.scale_down]}
