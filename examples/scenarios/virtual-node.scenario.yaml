apiVersion: kube-harness/v1
kind: Scenario
name: what does not fit on our own node bursts to a virtual one
cluster:
  nodes:
    - {name: own, cpu: 2}
    - name: virtual
      cpu: 1000
      labels: {k8s.aliyun.com/vnode: "true"}
      taints: ["k8s.aliyun.com/vnode=true:NoSchedule"]
steps:
  - apply:
      - apiVersion: eci.aliyun.com/v1
        kind: Selector
        metadata: {name: burst}
        spec:
          objectLabels: {matchLabels: {app: web}}
          policy: {normalNodePrefer: {}}
          effect: {labels: {billing: serverless}}
      - manifests/web.yaml
  - expect:
      actions: {order: [policy.on_pod_unscheduled, {point: scheduler.bind, node: virtual}]}
      pods:
        - {node: own, labels: "!billing", count: 4}
        - {node: virtual, labels: billing=serverless, phase: Running, count: 2}
