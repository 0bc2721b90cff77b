apiVersion: kube-harness/v1
kind: Scenario
name: a budget outlasts a spot interruption only if there is room to spare
cluster:
  nodes: [{name: spot, count: 2, cpu: 1500m}]  # Three pods fill each.
steps:
  - image: {glob: "web:*", ready_after: 10s}
  - node_group: {name: more-spot, max_size: 4, cpu: 1500m}
  - node_group: {name: on-demand, max_size: 4, cpu: 4, starts_in: 3m}
  - react: {point: autoscaler.scale_up, name: more-spot, raises: no spot capacity}  # It is scarce for everybody.
  - apply: [manifests/web.yaml, manifests/budget.yaml]
  - run_until: {pods: {labels: app=web, ready: true, count: 6}}

  # The notice is two minutes, and a new node takes three. The budget holds back the drain, but not the cloud.
  - refused: {drain: {node: spot-0, timeout: 2m}, message: held by the PodDisruptionBudget}
  - expect: {pods: {node: spot-0, count: 2}}
  - fail: spot-0
  - delete: {kind: Node, name: spot-0}

  # So half of the pods are down at once, where the budget allows one, until the on-demand node has come.
  - run_until: {pods: {labels: app=web, ready: true, count: 3}, timeout: 70s}
  - run_until: {pods: {labels: app=web, ready: true, count: 6}, timeout: 1m}
  - expect:
      actions: {order: [{point: autoscaler.scale_up, failed: true}, {point: autoscaler.scale_up, name: on-demand}]}

  # That node has room to spare, and the next interruption is over within its notice, one pod at a time.
  - always: {pods: {labels: app=web, ready: true, terminating: false, count: {min: 5}}}
  - drain: {node: spot-1, timeout: 2m}
  - delete: {kind: Node, name: spot-1}
  - run_until: {pods: {labels: app=web, node: on-demand-*, ready: true, count: 6}, timeout: 1m}
