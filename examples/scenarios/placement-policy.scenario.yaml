apiVersion: kube-harness/v1
kind: Scenario
name: half of the web tier runs on spot nodes, also after it grows
cluster:
  nodes:
    - {name: spot, count: 1, labels: {capacity: spot}}
    - {name: regular, count: 3}
steps:
  - apply:
      - apiVersion: placement-policy.scheduling.x-k8s.io/v1alpha1
        kind: PlacementPolicy
        metadata: {name: web-on-spot}
        spec:
          enforcementMode: Strict
          podSelector: {matchLabels: {app: web}}
          nodeSelector: {matchLabels: {capacity: spot}}
          policy: {action: Must, targetSize: 50%}
      - manifests/web.yaml
  - expect:
      pods: {node_labels: capacity=spot, count: 3}
  - patch: {kind: Deployment, name: web, patch: {spec: {replicas: 10}}}
  - expect:
      pods: [{node: regular-*, count: 5}, {node_labels: capacity=spot, count: 5}]
