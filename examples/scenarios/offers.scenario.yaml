apiVersion: kube-harness/v1
kind: Scenario
name: a failed placement on an offer is tried again, and leaks no port
cluster:
  nodes:
    - {name: host, annotations: {offers.kube-harness.io/port-ranges: 31000-31001}}
steps:
  - react: {point: offers.place, times: 1, raises: the host's agent is restarting}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: game
        annotations: {offers.kube-harness.io/ports: "2"}
      spec:
        schedulerName: offers
        containers: [{name: server, image: "game:1"}]
  - run_until:
      timeout: 1m
      pods: {phase: Running, has: {"metadata.annotations[offers.kube-harness.io/assigned-ports]": "31000,31001"}}
  - expect:
      actions: {point: offers.place, count: 2}
