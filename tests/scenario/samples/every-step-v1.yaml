apiVersion: kube-harness/v1
kind: Scenario
name: every step
description: Uses each step of this version once.
cluster:
  seed: 5
  start: 2030-01-01T00:00:00Z
  scheduler: true
  controllers: true
  agents: true
  scheduler_config: {apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}
  descheduler_policy: {apiVersion: descheduler/v1alpha2, kind: DeschedulerPolicy}
  nodes:
    - {name: worker, count: 2, zones: [a, b], cpu: 4, memory: 8Gi, pods: 20, labels: {pool: main}}
    - {name: special, taints: ["gpu=true:NoSchedule"], resources: {example.com/gpu: 1}}
steps:
  - image: {glob: "web:*", starts_in: 1s, ready_after: 2, stops_in: 1s, logs: [listening]}
  - fake_plugin:
      name: taste
      weight: 2
      reactors: [{point: scheduler.score, node: worker-0, returns: 1}]
  - react: {point: api.create, kind: Pod, skip: 1, times: 1, raises: {code: 429, retry_after: 1}}
  - load: {apiVersion: v1, kind: ConfigMap, metadata: {name: old, creationTimestamp: 2020-01-01T00:00:00Z}}
  - apply:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: main, image: "web:1"}]}
  - patch: {kind: Deployment, name: web, namespace: default, patch: {spec: {replicas: 2}}}
  - always:
      pods: {node: special, count: 0}
  - run_until: {timeout: 1m, pods: {ready: true, count: 2}}
  - crash: {pod: "web-*", count: 1, container: main, exit_code: 2}
  - advance: 1m
  - complete: "web-*"
  - advance: 60
  - hang: "web-*"
  - set_ready: {pod: "web-*", ready: true}
  - pressure: {node: special, resource: memory}
  - fail: special
  - recover: special
  - reboot: special
  - restart_agent: "worker-*"
  - cordon: worker-1
  - uncordon: worker-1
  - deschedule:
  - drain: {node: worker-0, timeout: 5m}
  - delete: {kind: ConfigMap, name: old}
  - advance: 1m
  - expect:
      pods: {labels: {app: web}, node_labels: pool=main, phase: Running, count: 2, spread: {over: zone, domains: 1}}
      nodes: {ready: true, count: 3}
      objects:
        - {kind: ConfigMap, name: old, count: 0}
        - {kind: deploy, fields: metadata.name=web, has: {status.readyReplicas: {min: 2}}}
      actions:
        - {point: api.create, failed: true, count: 1}
        - {fake_plugin: taste, point: scheduler.score}
        - {order: [api.evict, {point: scheduler.bind, node: worker-1}]}
