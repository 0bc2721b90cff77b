apiVersion: kube-harness/v1
kind: Scenario
name: a release that crashes never takes the old one down
cluster:
  nodes: 3
steps:
  - image: {glob: "web:2.0", runs_for: 2s, exit_code: 1, ready_after: 10s}
  - apply: manifests/web.yaml
  - run_until:
      pods: {ready: true, count: 6}
  - always:
      pods: {ready: true, terminating: false, count: {min: 5}}
  - patch:
      kind: Deployment
      name: web
      patch: {spec: {template: {spec: {containers: [{name: web, image: "web:2.0", readinessProbe: {tcpSocket: {port: 80}}}]}}}}
  - advance: 11m
  - expect:
      objects:
        kind: Deployment
        count: 1
        has:
          status.availableReplicas: 5
          status.conditions[type=Progressing].reason: ProgressDeadlineExceeded
