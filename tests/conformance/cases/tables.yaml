# Objects whose Table rows are recorded in tables.answers.json. Each is created in `default`, and then given its status.
# A time such as "90m ago" is counted back from the moment of recording.
templates:
  - &template {metadata: {labels: {app: a, tier: b}},
               spec: {nodeSelector: {pool: a}, containers: [{name: a, image: "a:1"}, {name: b, image: "b:1"}]}}
  - &selector {matchLabels: {tier: b}, matchExpressions: [{key: app, operator: In, values: [b, a]},
               {key: old, operator: DoesNotExist}]}
  - &task {spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}
  - &two {nodeName: a, containers: [{name: a, image: i}, {name: b, image: i}]}
  - &init {nodeName: a, containers: [{name: a, image: i}],
           initContainers: [{name: i, image: i}, {name: s, image: i, restartPolicy: Always}]}
  - &up {image: i, ready: true, started: true, state: {running: {}}}
  - &done {image: i, state: {terminated: {exitCode: 0, reason: Completed}}}
  - &crashing {image: i, restartCount: 4, state: {waiting: {reason: CrashLoopBackOff}},
               lastState: {terminated: {exitCode: 1, finishedAt: 90m ago}}}
  - &ready [{type: Ready, status: "True"}, {type: Initialized, status: "True"}]
  - &role {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
  - &target {apiVersion: apps/v1, kind: Deployment, name: a}

objects:
  v1/Pod/pods:
    - {spec: *two}
    - {spec: {containers: [{name: a, image: i}], schedulingGates: [{name: g}], readinessGates: [{conditionType: g}]}}
    - {spec: *two, status: {phase: Running, podIP: 10.0.0.1, conditions: *ready,
       containerStatuses: [{<<: *up, name: a}, {<<: *done, name: b}]}}
    - {spec: *two, status: {phase: Running, containerStatuses: [{<<: *done, name: a}, {<<: *up, name: b}]}}
    - {spec: *two, status: {phase: Running, containerStatuses: [{<<: *up, name: a}, {<<: *crashing, name: b}]}}
    - {spec: *two, status: {phase: Failed, containerStatuses: [{<<: *done, name: a},
       {name: b, image: i, state: {terminated: {exitCode: 2, reason: Error}}}]}}
    - {spec: *two, status: {phase: Failed, containerStatuses: [{name: a, image: i, state: {terminated: {exitCode: 2}}}]}}
    - {spec: *two, status: {phase: Failed, reason: Evicted}}
    - {spec: *init, status: {initContainerStatuses: [{<<: *crashing, name: i}]}}
    - {spec: *init, status: {initContainerStatuses: [{<<: *done, name: i},
       {name: s, image: i, state: {waiting: {reason: PodInitializing}}}]}}
    - {spec: *init, status: {phase: Running, conditions: *ready, containerStatuses: [{<<: *up, name: a}],
       initContainerStatuses: [{<<: *done, name: i, restartCount: 2}, {<<: *up, name: s, restartCount: 1}]}}
  v1/Node/nodes:
    - {}
    - metadata: {labels: {node-role.kubernetes.io/worker: "", kubernetes.io/role: edge}}
      spec: {unschedulable: true}
      status: {conditions: [{type: Ready, status: Unknown}], addresses: [{type: InternalIP, address: 10.0.0.1}],
               nodeInfo: {kubeletVersion: v1.34.3, osImage: Linux}}
  v1/Namespace/namespaces: [{}]
  v1/ConfigMap/configmaps: [{data: {a: b}, binaryData: {c: YQ==}}]
  v1/Secret/secrets: [{data: {a: YQ==}}]
  v1/ServiceAccount/serviceaccounts: [{}]
  v1/LimitRange/limitranges: [{spec: {limits: []}}]
  v1/ResourceQuota/resourcequotas:
    - {spec: {hard: {pods: 3}}, status: {hard: {pods: 3, limits.cpu: 2, requests.cpu: 1}, used: {pods: 1}}}
  v1/Event/events:
    - {involvedObject: {kind: Pod, namespace: default, name: a, fieldPath: x}, type: Normal, reason: R, message: " m ",
       source: {component: c, host: h}, count: 3, firstTimestamp: 4530m ago, lastTimestamp: 200m ago}
    - {involvedObject: {kind: Node}}
  events.k8s.io/v1/Event/events:
    - {regarding: {kind: Pod, namespace: default, name: a}, type: Normal, reason: R, action: A, note: "n",
       eventTime: "2020-01-01T00:00:00.000000Z", reportingController: example.com/c, reportingInstance: i}
  v1/Service/services:
    - {spec: {selector: {b: c, a: b}, ports: [{port: 80}]}}
    - {spec: {type: ExternalName, externalName: example.com}}
    - {spec: {type: LoadBalancer, ports: [{name: a, port: 80}, {name: b, port: 53, protocol: UDP}]}}
    - {spec: {type: LoadBalancer, externalIPs: [192.0.2.9], ports: [{port: 80}]},
       status: {loadBalancer: {ingress: [{hostname: lb.example.com}, {ip: 192.0.2.1}]}}}
  v1/Endpoints/endpoints:
    - {}
    - {subsets: [{addresses: [{ip: 10.0.0.1}, {ip: 10.0.0.2}], ports: [{name: a, port: 80}, {name: b, port: 81}]}]}
  discovery.k8s.io/v1/EndpointSlice/endpointslices:
    - {addressType: IPv4}
    - {addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [10.0.0.1, 10.0.0.2, 10.0.0.3, 10.0.0.4]}]}
  networking.k8s.io/v1/Ingress/ingresses:
    - {spec: {defaultBackend: {service: {name: a, port: {number: 80}}}}}
    - {spec: {ingressClassName: c, tls: [{}], rules: [{host: a.example.com}, {host: b.example.com}]},
       status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
  networking.k8s.io/v1/IngressClass/ingressclasses:
    - {spec: {controller: example.com/c, parameters: {apiGroup: example.com, kind: P, name: p}}}
  networking.k8s.io/v1/NetworkPolicy/networkpolicies: [{spec: {podSelector: {}}}, {spec: {podSelector: *selector}}]
  v1/PersistentVolumeClaim/persistentvolumeclaims:
    - {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    - {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, volumeName: v, storageClassName: s},
       status: {phase: Bound, accessModes: [ReadWriteMany, ReadWriteOnce], capacity: {storage: 2Gi}}}
  v1/PersistentVolume/persistentvolumes:
    - {spec: {accessModes: [ReadOnlyMany], capacity: {storage: 1Gi}, hostPath: {path: /v},
       claimRef: {namespace: default, name: c}}}
  storage.k8s.io/v1/StorageClass/storageclasses:
    - {provisioner: example.com/p, metadata: {annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}
  storage.k8s.io/v1/CSIDriver/csidrivers: [{spec: {}}, {spec: {attachRequired: false, tokenRequests: [{audience: a}]}}]
  storage.k8s.io/v1/CSINode/csinodes: [{spec: {drivers: [{name: d, nodeID: i}]}}]
  v1/ReplicationController/replicationcontrollers: [{spec: {template: *template}}]
  apps/v1/Deployment/deployments:
    - {spec: {replicas: 3, selector: *selector, template: *template},
       status: {replicas: 3, readyReplicas: 2, availableReplicas: 1}}
  apps/v1/ReplicaSet/replicasets: [{spec: {selector: *selector, template: *template}, status: {replicas: 1}}]
  apps/v1/StatefulSet/statefulsets: [{spec: {selector: *selector, template: *template}}]
  apps/v1/DaemonSet/daemonsets:
    - {spec: {selector: *selector, template: *template}, status: {desiredNumberScheduled: 2, numberReady: 1}}
  apps/v1/ControllerRevision/controllerrevisions:
    - {revision: 2, data: {}, metadata: {ownerReferences: [{<<: *target, uid: u, controller: true}]}}
  batch/v1/Job/jobs:
    - {spec: {parallelism: 2, template: *task}, status: {startTime: 20m ago}}
    - {spec: {suspend: true, template: *task}, status: {conditions: [{type: Suspended, status: "True"}]}}
    - {spec: {template: *task}, status: {succeeded: 1, startTime: 25m ago, completionTime: 20m ago,
       conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}}
  batch/v1/CronJob/cronjobs:
    - {spec: {schedule: "@daily", jobTemplate: {spec: {template: *task}}}, status: {lastScheduleTime: 600m ago}}
  policy/v1/PodDisruptionBudget/poddisruptionbudgets: [{spec: {minAvailable: 0}}, {spec: {maxUnavailable: 10%}}]
  autoscaling/v1/HorizontalPodAutoscaler/horizontalpodautoscalers:
    - {spec: {scaleTargetRef: *target, maxReplicas: 3, targetCPUUtilizationPercentage: 50}}
  autoscaling/v2/HorizontalPodAutoscaler/horizontalpodautoscalers:
    - spec:
        scaleTargetRef: *target
        maxReplicas: 3
        metrics:
          - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
          - {type: External, external: {metric: {name: m}, target: {type: AverageValue, averageValue: 5}}}
          - {type: Pods, pods: {metric: {name: m}, target: {type: AverageValue, averageValue: 5}}}
      status: {desiredReplicas: 1, currentMetrics: [{type: Resource, resource: {name: memory, current: {averageValue: 1Mi}}}]}
  scheduling.k8s.io/v1/PriorityClass/priorityclasses: [{value: 5}]
  coordination.k8s.io/v1/Lease/leases: [{spec: {holderIdentity: me}}]
  node.k8s.io/v1/RuntimeClass/runtimeclasses: [{handler: h}]
  rbac.authorization.k8s.io/v1/Role/roles: [{}]
  rbac.authorization.k8s.io/v1/RoleBinding/rolebindings:
    - {roleRef: *role, subjects: [{kind: User, name: a}, {kind: User, name: b},
       {kind: ServiceAccount, namespace: default, name: s}]}
  admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration/validatingwebhookconfigurations: [{}]
  apiextensions.k8s.io/v1/CustomResourceDefinition/customresourcedefinitions:
    - metadata: {name: widgets.example.com}
      spec:
        group: example.com
        scope: Namespaced
        names: {plural: widgets, kind: Widget}
        versions:
          - {name: v2, served: true, storage: false,
             schema: &anything {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
          - name: v1
            served: true
            storage: true
            schema: *anything
            additionalPrinterColumns:
              - {name: Size, type: integer, jsonPath: .spec.size, priority: 1}
              - {name: Text, type: string, jsonPath: .spec.size}
              - {name: Parts, type: string, jsonPath: .spec.parts}
              - {name: First, type: string, jsonPath: ".spec.parts[*].name"}
              - {name: Last, type: boolean, jsonPath: ".spec.parts[-1].ok"}
              - {name: Filtered, type: string, jsonPath: '.spec.parts[?(@.name == "b")].ok'}
              - {name: Label, type: string, jsonPath: '.metadata.labels.example\.com/a'}
              - {name: Seen, type: date, jsonPath: .spec.seen}
  example.com/v1/Widget/widgets:
    - {metadata: {labels: {example.com/a: b}}, spec: {size: 2, seen: 30m ago, parts: [{name: a}, {name: b, ok: true}]}}
    - {spec: {size: large, seen: never}}
  example.com/v2/Widget/widgets: [{}]
