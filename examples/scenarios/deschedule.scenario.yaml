apiVersion: kube-harness/v1
kind: Scenario
name: the descheduler clears a tainted node
cluster:
  nodes: 3
steps:
  - apply: manifests/web.yaml
  - patch: {kind: Node, name: node-2, patch: {spec: {taints: [{key: retiring, effect: NoSchedule}]}}}
  - deschedule:
      apiVersion: descheduler/v1alpha2
      kind: DeschedulerPolicy
      profiles:
        - name: taints
          pluginConfig: [{name: RemovePodsViolatingNodeTaints}]
          plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
  - expect:
      pods: {labels: app=web, count: 6, spread: {over: node, domains: 2}}
      actions: {point: api.evict, actor: descheduler, count: 2}
