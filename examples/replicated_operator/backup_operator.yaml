apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backups.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups, singular: backup}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status:
              type: object
              properties:
                job: {type: string}
                startedBy: {type: string}
---
apiVersion: v1
kind: Namespace
metadata:
  name: ops
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: backup-operator, namespace: ops}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: backup-operator, namespace: ops}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [example.com], resources: [backups], verbs: [list]}
  - {apiGroups: [example.com], resources: [backups/status], verbs: [patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: backup-operator, namespace: ops}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: backup-operator}
subjects:
  - {kind: ServiceAccount, name: backup-operator, namespace: ops}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: backup-operator, namespace: ops}
data:
  settings.json: '{"image": "example.com/dump:1"}'
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: backup-operator, namespace: ops}
spec:
  replicas: 2
  selector:
    matchLabels: {app: backup-operator}
  template:
    metadata:
      labels: {app: backup-operator}
    spec:
      serviceAccountName: backup-operator
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: backup-operator}
      containers:
        - name: operator
          image: example.com/backup-operator:1.4.0
          command: [python, -u, backup_operator.py]
          args: [--leader-elect]
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          volumeMounts:
            - {name: settings, mountPath: /etc/backup-operator}
      volumes:
        - name: settings
          configMap: {name: backup-operator}
