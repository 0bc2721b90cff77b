# Valid objects of every kind, from which random edits start. `given` exists before any request. An object's `status`
# is what a write to its status subresource starts from.
given:
  - {apiVersion: v1, kind: Namespace, metadata: {name: kinds}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: limited}}
  - {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 100, preemptionPolicy: Never}
  - apiVersion: node.k8s.io/v1
    kind: RuntimeClass
    metadata: {name: sandbox}
    handler: sandbox
    overhead: {podFixed: {cpu: 100m}}
    scheduling: {nodeSelector: {disk: ssd}, tolerations: [{key: sandbox, operator: Exists}]}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
    provisioner: example.com/disk
  - apiVersion: v1
    kind: LimitRange
    metadata: {name: bounds, namespace: limited}
    spec: &limits
      limits:
        - {type: Container, min: {cpu: 50m}, max: {cpu: "2"}, default: {cpu: 400m, memory: 256Mi},
           defaultRequest: {cpu: 100m}, maxLimitRequestRatio: {cpu: "4"}}
        - {type: Pod, max: {memory: 1Gi}, min: {cpu: 100m}}
        - {type: PersistentVolumeClaim, min: {storage: 1Mi}, max: {storage: 1Gi}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: widgets, kind: Widget}
      versions:
        - &version
          name: v1
          served: true
          storage: true
          subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
          additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  required: [size]
                  properties:
                    size: {type: integer, minimum: 1, maximum: 100, exclusiveMaximum: true}
                    replicas: {type: integer, format: int32, default: 1}
                    ratio: {type: number, multipleOf: 5}
                    colour: {type: string, enum: [red, blue], default: red}
                    name: {type: string, minLength: 2, maxLength: 10, pattern: "^[a-z]+$"}
                    note: {type: string, nullable: true}
                    since: {type: string, format: date-time}
                    address: {type: string, format: ipv4}
                    enabled: {type: boolean}
                    port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                    tags: {type: array, items: {type: string}, minItems: 1, maxItems: 3, x-kubernetes-list-type: set}
                    limits: {type: object, additionalProperties: {type: integer}, maxProperties: 2}
                    extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    child: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                    source:
                      type: object
                      properties: {url: {type: string}, path: {type: string}}
                      oneOf: [{required: [url]}, {required: [path]}]
                    parts:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name]
                        properties: {name: {type: string}, weight: {type: integer, default: 5, minimum: 0}}
                status:
                  type: object
                  default: {phase: Down}
                  properties: {replicas: {type: integer}, phase: {type: string, enum: [Up, Down]}}

fragments:
  - &selector {matchLabels: {app: web}}
  - &expressions {matchExpressions: [{key: app, operator: In, values: [web]}]}
  - &template {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "web:1"}]}}
  - &task {spec: {restartPolicy: Never, containers: [{name: main, image: "task:1"}]}}
  - &node-terms {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}
  - &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - &condition {type: Ready, status: "True", reason: Fine, message: ok, lastTransitionTime: "2030-01-01T00:00:00Z"}
  - &rule {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [nothings]}
  - &webhook
    name: check.example.com
    clientConfig: {service: {name: hook, namespace: kinds, path: /check}}
    rules: [*rule]
    sideEffects: None
    admissionReviewVersions: [v1]

seeds:
  pod:
    apiVersion: v1
    kind: Pod
    <<: *template
    status:
      phase: Running
      podIP: 10.0.0.1
      hostIP: 10.1.0.1
      hostIPs: [{ip: 10.1.0.1}]
      conditions: [*condition]
      containerStatuses: [{name: main, image: "web:1", ready: true, state: {running: {}}}]
  pod-containers:
    apiVersion: v1
    kind: Pod
    spec:
      initContainers: [{name: setup, image: setup}, {name: side, image: "side:1", restartPolicy: Always}]
      containers:
        - name: main
          image: "web:1"
          ports: [{name: http, containerPort: 80, hostPort: 8080}]
          env:
            - {name: A, value: "1"}
            - {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: C, valueFrom: {secretKeyRef: {name: keys, key: k}}}
            - {name: D, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          envFrom: [{configMapRef: {name: settings}}]
          livenessProbe: {httpGet: {port: http}}
          readinessProbe: {exec: {command: [ready]}}
          lifecycle: {preStop: {sleep: {seconds: 5}}}
  pod-resources:
    apiVersion: v1
    kind: Pod
    spec:
      priorityClassName: high
      runtimeClassName: sandbox
      resources: {limits: {cpu: "2", memory: 1Gi}}
      containers:
        - {name: a, image: a, resources: {requests: {cpu: 100m}, limits: {cpu: "1", memory: 1Mi, example.com/gpu: "1"}}}
        - {name: b, image: b, resources: {limits: {memory: 1Mi, hugepages-2Mi: 4Mi}}}
  pod-limited:
    apiVersion: v1
    kind: Pod
    metadata: {namespace: limited}
    spec: {containers: [{name: a, image: a, resources: {requests: {cpu: 200m}, limits: {memory: 1Mi}}}]}
  pod-volumes:
    apiVersion: v1
    kind: Pod
    spec:
      containers:
        - name: main
          image: "web:1"
          volumeMounts: [{name: a, mountPath: /a}, {name: b, mountPath: /b, subPath: b}]
          volumeDevices: [{name: data, devicePath: /dev/data}]
      serviceAccountName: web
      volumes:
        - {name: a}
        - {name: b, configMap: {name: b, items: [{key: k, path: k}]}}
        - {name: c, secret: {secretName: c}}
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: e, hostPath: {path: /var/e}}
        - {name: f, downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}
        - {name: g, projected: {sources: [{serviceAccountToken: {path: token}}, {secret: {name: g}}]}}
        - {name: h, ephemeral: {volumeClaimTemplate: {spec: *claim}}}
  pod-placement:
    apiVersion: v1
    kind: Pod
    metadata: {labels: {app: web, track: a}}
    spec:
      containers: [{name: main, image: "web:1"}]
      schedulingGates: [{name: wait}]
      nodeSelector: {disk: ssd}
      tolerations: [{key: gpu, operator: Equal, value: big, effect: NoSchedule}]
      topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: *selector, matchLabelKeys: [track]}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: *node-terms
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 1, preference: {matchFields: [{key: metadata.name, operator: In, values: [a]}]}}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: *expressions, matchLabelKeys: [track]}]
          preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: zone}}]
  pod-security:
    apiVersion: v1
    kind: Pod
    spec:
      os: {name: linux}
      restartPolicy: Never
      dnsConfig: {nameservers: [10.0.0.1], searches: [example.com], options: [{name: ndots}]}
      hostAliases: [{ip: 10.0.0.1, hostnames: [db]}]
      securityContext: {runAsUser: 1000, seccompProfile: {type: RuntimeDefault}, sysctls: [{name: net.core.somaxconn, value: "1"}]}
      containers:
        - {name: main, image: "web:1", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
  metadata:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      labels: {app: web}
      annotations: {example.com/note: hello}
      finalizers: [example.com/hold]
      ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: "1", controller: true}]
  config-map: {apiVersion: v1, kind: ConfigMap, data: {k: v}, binaryData: {b: AAE=}, immutable: true}
  secret: {apiVersion: v1, kind: Secret, type: kubernetes.io/tls, data: {tls.crt: AAE=}, stringData: {tls.key: k}}
  service-account: {apiVersion: v1, kind: ServiceAccount, secrets: [{name: a}]}
  namespace: {apiVersion: v1, kind: Namespace, spec: {finalizers: [example.com/hold]}, status: {phase: Active}}
  node:
    apiVersion: v1
    kind: Node
    spec: {podCIDR: 10.0.0.0/24, providerID: "x://a", taints: [{key: gpu, value: big, effect: NoSchedule}]}
    status: {capacity: {cpu: "4", pods: "110"}, addresses: [{type: InternalIP, address: 10.0.0.1}], conditions: [*condition]}
  service: {apiVersion: v1, kind: Service, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}, status: {}}
  service-headless: {apiVersion: v1, kind: Service, spec: {clusterIP: None}}
  service-external: {apiVersion: v1, kind: Service, spec: {type: ExternalName, externalName: example.com}}
  service-balanced:
    apiVersion: v1
    kind: Service
    spec:
      type: LoadBalancer
      externalTrafficPolicy: Local
      sessionAffinity: ClientIP
      ports: [{name: a, port: 53, targetPort: dns}, {name: b, port: 53, protocol: UDP}]
    status: {loadBalancer: {ingress: [{ip: 10.0.0.1}]}}
  endpoints: {apiVersion: v1, kind: Endpoints, subsets: [{addresses: [{ip: 10.0.0.1}], ports: [{port: 80}]}]}
  endpoint-slice:
    {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, endpoints: [{addresses: [10.0.0.1]}], ports: [{port: 80}]}
  event: {apiVersion: v1, kind: Event, involvedObject: {kind: Pod, name: a, namespace: kinds}, reason: Pulled}
  event-v1:
    apiVersion: events.k8s.io/v1
    kind: Event
    eventTime: "2030-01-01T00:00:00.000001Z"
    regarding: {kind: Pod, name: a, namespace: kinds}
    reportingController: example.com/tool
    reportingInstance: tool-1
    action: Pull
    reason: Pulled
    type: Normal
  limit-range: {apiVersion: v1, kind: LimitRange, metadata: {namespace: default}, spec: *limits}
  quota:
    apiVersion: v1
    kind: ResourceQuota
    metadata: {namespace: default}
    spec: {hard: {pods: "10", requests.cpu: "1"}, scopes: [NotTerminating]}
    status: {used: {pods: "1"}}
  claim: {apiVersion: v1, kind: PersistentVolumeClaim, spec: *claim, status: {phase: Bound, capacity: {storage: 1Gi}}}
  claim-limited: {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: limited}, spec: *claim}
  volume:
    apiVersion: v1
    kind: PersistentVolume
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteOnce]
      csi: {driver: disk.example.com, volumeHandle: a}
      nodeAffinity: {required: *node-terms}
    status: {phase: Available}
  pod-template: {apiVersion: v1, kind: PodTemplate, template: *template}
  replication-controller: {apiVersion: v1, kind: ReplicationController, spec: {template: *template}, status: {replicas: 1}}
  deployment:
    apiVersion: apps/v1
    kind: Deployment
    spec: {selector: *selector, template: *template, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}
    status: {replicas: 2, readyReplicas: 1, availableReplicas: 1}
  replica-set: {apiVersion: apps/v1, kind: ReplicaSet, spec: {selector: *expressions, template: *template}, status: {replicas: 1}}
  stateful-set:
    apiVersion: apps/v1
    kind: StatefulSet
    spec: {selector: *selector, template: *template, volumeClaimTemplates: [{metadata: {name: data}, spec: *claim}]}
    status: {replicas: 1}
  daemon-set: {apiVersion: apps/v1, kind: DaemonSet, spec: {selector: *selector, template: *template}, status: {numberReady: 1}}
  controller-revision: {apiVersion: apps/v1, kind: ControllerRevision, revision: 1, data: {spec: {a: 1}}}
  job:
    apiVersion: batch/v1
    kind: Job
    spec: {suspend: true, template: *task}
    status:
      startTime: "2030-01-01T00:00:00Z"
      completionTime: "2030-01-01T00:00:00Z"
      succeeded: 1
      conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]
  job-indexed:
    apiVersion: batch/v1
    kind: Job
    spec:
      template: *task
      completionMode: Indexed
      completions: 3
      backoffLimitPerIndex: 1
      successPolicy: {rules: [{succeededIndexes: 0-1}]}
      podFailurePolicy:
        rules:
          - {action: FailJob, onExitCodes: {operator: In, values: [1, 2]}}
          - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
    status: {active: 1, completedIndexes: "0"}
  cron-job: {apiVersion: batch/v1, kind: CronJob, spec: {schedule: "*/5 * * * *", jobTemplate: {spec: {template: *task}}}, status: {}}
  budget:
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    spec: {minAvailable: 1, selector: *selector}
    status: {disruptionsAllowed: 1, conditions: [*condition]}
  autoscaler:
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    spec:
      scaleTargetRef: &target {apiVersion: apps/v1, kind: Deployment, name: web}
      maxReplicas: 3
      metrics:
        - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
        - {type: External, external: {metric: {name: queue}, target: {type: Value, value: "10"}}}
      behavior: {scaleDown: {policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
    status: {desiredReplicas: 1}
  autoscaler-v1: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: *target, maxReplicas: 3}}
  priority-class: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 10}
  lease: {apiVersion: coordination.k8s.io/v1, kind: Lease, spec: {holderIdentity: one, leaseDurationSeconds: 15}}
  ingress:
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    spec:
      tls: [{hosts: [example.com], secretName: tls}]
      rules:
        - host: example.com
          http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
    status: {loadBalancer: {ingress: [{ip: 10.0.0.1}]}}
  ingress-class:
    {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/ingress, parameters: {kind: Tuning, name: a}}}
  network-policy:
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    spec:
      podSelector: *selector
      ingress: [{from: [{podSelector: *selector}], ports: [{port: 80}]}]
      egress: [{to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.0.0.0/24]}}]}]
  runtime-class: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: runc, overhead: {podFixed: {cpu: "1"}}}
  role: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
  cluster-role: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, rules: [{nonResourceURLs: [/healthz], verbs: [get]}]}
  role-binding:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    roleRef: {kind: Role, name: a}
    subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: a}]
  cluster-role-binding:
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    roleRef: {kind: ClusterRole, name: a}
    subjects: [{kind: ServiceAccount, name: a, namespace: kinds}]
  storage-class:
    apiVersion: storage.k8s.io/v1
    kind: StorageClass
    provisioner: example.com/disk
    parameters: {speed: fast}
    allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]
  attributes-class: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: disk.example.com, parameters: {iops: "1"}}
  csi-driver: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {tokenRequests: [{audience: a}]}}
  csi-node: {apiVersion: storage.k8s.io/v1, kind: CSINode, spec: {drivers: [{name: disk.example.com, nodeID: a, topologyKeys: [zone]}]}}
  csi-capacity: {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, storageClassName: standard, capacity: 1Gi}
  attachment:
    apiVersion: storage.k8s.io/v1
    kind: VolumeAttachment
    spec: {attacher: disk.example.com, nodeName: a, source: {persistentVolumeName: a}}
    status: {attached: true}
  mutating-webhooks: {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, webhooks: [*webhook]}
  validating-webhooks:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    webhooks: [{<<: *webhook, clientConfig: {url: "https://hook.invalid/check"}}]
  admission-policy:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    spec: {matchConstraints: {resourceRules: [*rule]}, validations: [{expression: "true"}]}
  admission-binding:
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    spec: {policyName: absent, validationActions: [Deny]}
  api-service:
    apiVersion: apiregistration.k8s.io/v1
    kind: APIService
    spec: {version: v1, groupPriorityMinimum: 100, versionPriority: 10}
  definition:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: gadgets.example.com}
    spec: {group: example.com, scope: Cluster, names: {plural: gadgets, kind: Gadget}, versions: [*version]}
  widget:
    apiVersion: example.com/v1
    kind: Widget
    spec:
      size: 2
      name: abc
      tags: [a]
      limits: {a: 1}
      extra: {deep: {a: 1}}
      child: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
      source: {url: a}
      parts: [{name: a}]
    status: {replicas: 1, phase: Up}
