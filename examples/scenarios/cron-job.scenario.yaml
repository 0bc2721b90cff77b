apiVersion: kube-harness/v1
kind: Scenario
name: a nightly job runs each night, and old runs are cleaned up
cluster:
  nodes: 1
steps:
  - image: {glob: "backup:*", runs_for: 20m}
  - apply:
      apiVersion: batch/v1
      kind: CronJob
      metadata: {name: backup}
      spec:
        schedule: "0 2 * * *"
        jobTemplate:
          spec:
            template:
              spec:
                restartPolicy: Never
                containers: [{name: main, image: "backup:1"}]
  - advance: 7d
  - expect:
      actions: {point: api.create, kind: Job, count: 7}
      objects: {kind: Job, count: 3, has: {status.succeeded: 1}}
