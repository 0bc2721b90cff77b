apiVersion: kube-harness/v1
kind: Scenario
name: a strict spread keeps replacements out of the zones that survive
matrix:
  zone: [a, b, c]
cluster:
  nodes: [{name: worker, count: 6, zones: [a, b, c], cpu: 4}]
steps:
  - apply: manifests/store.yaml
  - expect: {pods: {labels: app=front, spread: {over: zone, each: 2}}}

  # Whichever zone goes, two thirds of the front end and a quorum of the database keep serving.
  - always:
      pods:
        - {labels: app=front, ready: true, terminating: false, count: {min: 4}}
        - {labels: app=ledger, ready: true, count: {min: 2}}
  - fail: {zone: $(zone)}

  # For most of a minute nobody knows, and the dead pods still get traffic.
  - advance: 30s
  - expect: {nodes: {ready: true, count: 6}, pods: {labels: app=front, ready: true, count: 6}}
  - advance: 30s
  - expect: {nodes: {ready: false, count: 2}, pods: {labels: app=front, ready: true, count: 4}}

  # The replacements come after five more minutes, and have nowhere to go: the dead zone still counts, with no pods.
  # The database gets none at all, as only its own node can confirm that a member has stopped.
  - advance: 1h
  - expect:
      pods:
        - {labels: app=front, phase: Pending, why_pending: topology spread constraints, count: 2}
        - {labels: app=ledger, terminating: true, count: 1}

  # The cure is to leave tainted nodes out of the spread. It is a new template, so the pods are rolled.
  - patch:
      kind: Deployment
      name: front
      patch:
        spec:
          strategy: {rollingUpdate: {maxUnavailable: 0}}
          template:
            spec:
              topologySpreadConstraints:
                - topologyKey: topology.kubernetes.io/zone
                  maxSkew: 1
                  whenUnsatisfiable: DoNotSchedule
                  labelSelector: {matchLabels: {app: front}}
                  nodeTaintsPolicy: Honor
  - run_until: {pods: {labels: app=front, ready: true, terminating: false, count: 6}, timeout: 5m}

  # When the zone is back, so is the database. Nothing moves the front end there again.
  - recover: {zone: $(zone)}
  - advance: 1h
  - expect:
      pods:
        - {labels: app=front, node_labels: topology.kubernetes.io/zone=$(zone), count: 0}
        - {labels: app=ledger, ready: true, count: 3}
