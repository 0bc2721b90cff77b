apiVersion: kube-harness/v1
kind: Scenario
name: a StatefulSet's pod comes back to its claim, and claims outlast a scale-down
cluster:
  nodes: 3
steps:
  - apply: manifests/database.yaml
  - run_until:
      objects: {kind: StatefulSet, name: db, has: {status.readyReplicas: 3}}
  - expect:
      actions:
        order:
          - {point: scheduler.bind, name: db-0}
          - {point: api.create, kind: Pod, name: db-1}
  - delete: {kind: Pod, name: db-1}
  - expect:
      pods: {name: db-1, ready: true, has: {"spec.volumes[name=data].persistentVolumeClaim.claimName": data-db-1}}
      actions: {point: api.create, kind: Pod, name: db-1, count: 2}
  - patch: {kind: StatefulSet, name: db, patch: {spec: {replicas: 1}}}
  - expect:
      pods: {count: 1}
      objects: {kind: PersistentVolumeClaim, has: {status.phase: Bound}, count: 3}
