apiVersion: kube-harness/v1
kind: Scenario
name: a rolling node upgrade needs a spare node, and a budget that can be met
cluster:
  # Each has room for two of the six pods, so the cluster is full.
  nodes: [{name: worker, count: 3, zones: 3, cpu: 1, labels: {image: old}}]
steps:
  - image: {glob: "web:*", ready_after: 20s, stops_in: 10s}
  - apply: [manifests/web.yaml, manifests/budget.yaml]
  - run_until: {pods: {labels: app=web, ready: true, count: 6}}
  - always: {pods: {labels: app=web, ready: true, terminating: false, count: {min: 5}}}

  # With no spare node, the first pod's replacement stays Pending, and so the budget never lets the second go.
  - refused:
      replace_nodes: {labels: image=old, surge: false, timeout: 15m}
      message: held by the PodDisruptionBudget default/web (needs 5 healthy pods and has 5)
  - expect: {pods: {why_pending: Insufficient cpu, phase: Pending, count: 1}}
  - uncordon: "*"
  - run_until: {pods: {labels: app=web, ready: true, count: 6}}

  # A budget that allows no disruption stops every drain, however much room there is.
  - patch: {kind: PodDisruptionBudget, name: web, patch: {spec: {maxUnavailable: 0}}}
  - refused: {drain: worker-0, message: needs 6 healthy pods and has 6}
  - patch: {kind: PodDisruptionBudget, name: web, patch: {spec: {maxUnavailable: 1}}}

  # With a new node before each drain, it goes through. Each takes the zone of the one that it replaces.
  - replace_nodes: {labels: image=old, with: {labels: {image: new}}, starts_in: 2m}
  - run_until: {pods: {labels: app=web, ready: true, count: 6}, timeout: 1m}
  - expect:
      nodes: [{labels: image=old, count: 0}, {labels: image=new, count: 3}]
      pods: {labels: app=web, spread: {over: zone, each: 2}, count: 6}
