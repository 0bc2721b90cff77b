apiVersion: kube-harness/v1
kind: Scenario
name: lost responses make no extra pod
cluster:
  nodes: 2
steps:
  - react: {point: api.create, kind: Pod, times: 2, raises: lost-response}
  - always:
      pods: {count: {max: 6}}
  - apply: manifests/web.yaml
  - advance: 10s
  - expect:
      pods: {phase: Running, count: 6}
  - delete: {kind: Deployment, name: web}
  - expect:
      objects: {kind: ReplicaSet, count: 0}
      pods: {count: 0}
