apiVersion: kube-harness/v1
kind: Scenario
name: a plugin's veto keeps pods off a node, and a failed bind is retried
cluster:
  nodes: 3
steps:
  - fake_plugin:
      name: maintenance
      reactors:
        - {point: scheduler.filter, node: node-0, returns: {unschedulable: under repair}}
        - {point: scheduler.pre_bind, times: 1, raises: the volume is busy}
  - apply: manifests/web.yaml
  - advance: 10s
  - expect:
      pods:
        - {node: node-0, count: 0}
        - {phase: Running, count: 6}
      actions:
        - {fake_plugin: maintenance, point: scheduler.pre_bind, failed: true, count: 1}
        - {order: [scheduler.unreserve, scheduler.bind]}
