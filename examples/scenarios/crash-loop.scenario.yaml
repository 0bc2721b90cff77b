apiVersion: kube-harness/v1
kind: Scenario
name: a crashed container is restarted in place
cluster:
  nodes: 2
steps:
  - apply: manifests/web.yaml
  - advance: 10s
  - crash: {pod: "web-*", count: 1, exit_code: 137}
  - advance: 1m
  - expect:
      pods: {ready: true, count: 6}
      actions:
        - {point: api.create, kind: Pod, count: 6}
        - {point: agent.command, container: web, count: 7}
