# The edges of the API server's rules, with the wording of its errors. The format is that of api.yaml.

resources:
  configmaps: {apiVersion: v1, kind: ConfigMap, template: {data: {k: v}}}
  events: {apiVersion: v1, kind: Event}
  namespaces: {apiVersion: v1, kind: Namespace, cluster: true}
  nodes: {apiVersion: v1, kind: Node, cluster: true}
  pods:
    apiVersion: v1
    kind: Pod
    template: &pod {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "web:1"}]}}
  services: {apiVersion: v1, kind: Service, template: {spec: {selector: {app: web}, ports: [{port: 80}]}}}
  persistentvolumeclaims:
    apiVersion: v1
    kind: PersistentVolumeClaim
    template: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
  deployments:
    apiVersion: apps/v1
    kind: Deployment
    template: &workload {spec: {selector: {matchLabels: {app: web}}, template: *pod}}
  replicasets: {apiVersion: apps/v1, kind: ReplicaSet, template: *workload}
  statefulsets: {apiVersion: apps/v1, kind: StatefulSet, template: *workload}
  daemonsets: {apiVersion: apps/v1, kind: DaemonSet, template: *workload}
  jobs:
    apiVersion: batch/v1
    kind: Job
    template: &job {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "task:1"}]}}}}
  cronjobs: {apiVersion: batch/v1, kind: CronJob, template: {spec: {schedule: "*/5 * * * *", jobTemplate: *job}}}
  poddisruptionbudgets:
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    template: {spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}
  serviceaccounts: {apiVersion: v1, kind: ServiceAccount}
  endpoints: {apiVersion: v1, kind: Endpoints}
  leases: {apiVersion: coordination.k8s.io/v1, kind: Lease, template: {spec: {holderIdentity: one}}}
  widgets: {apiVersion: $ns.example.com/v1, kind: Widget, template: {spec: {size: 1}}}
  gadgets: {apiVersion: $ns.example.com/v1, kind: Gadget, cluster: true, template: {spec: {size: 1}}}
  customresourcedefinitions:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    cluster: true
    template:
      spec:
        group: $ns.example.com
        scope: Namespaced
        names: {plural: widgets, kind: Widget}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema:
                type: object
                properties:
                  spec: {type: object, properties: {size: {type: integer}, colour: {type: string}}}
                  status: {type: object, properties: {ready: {type: integer}}}

fragments:
  - &crd customresourcedefinitions/widgets.$ns.example.com
  - &served {get: widgets, eventually: true}
  - &names items.*.metadata.name
  - &dry {dryRun: All}
  - &hold {metadata.finalizers: [example.com/hold]}
  - &evict-a {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}
  - &bind-a {apiVersion: v1, kind: Binding, metadata: {name: a}, target: {kind: Node, name: node-1}}
  - &scalable {spec.versions.0.subresources.scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.ready}}
  - &second-version
    spec.versions.1:
      {name: v2, served: true, storage: false,
       schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}
  - &running-pod
    - {create: pods/a, set: {spec.nodeName: node-1}}
    - {merge: pods/a/status, body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}}
  - &three
    - {create: configmaps/a, set: {metadata.labels: {tier: web}}, as: first}
    - {create: configmaps/b}
    - {create: configmaps/c, set: {metadata.labels: {tier: web}}}

cases:
  writes:
    create-with-a-version:
      - {create: configmaps/a, set: {metadata.resourceVersion: "5"}, see: message}
      - {create: configmaps/a, set: {metadata.resourceVersion: "5"}, query: *dry, see: metadata.resourceVersion|present}
    put-creates-some-kinds:
      - {put: leases/a, body: {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}}, see: metadata.uid}
      - {put: leases/a, body: {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}}, see: message}
      - {put: endpoints/a, body: {apiVersion: v1, kind: Endpoints, metadata: {name: a}}, see: http.warnings}
      - {put: serviceaccounts/a, body: {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}}
    missing-namespace:
      - {put: /api/v1/namespaces/$ns-none/configmaps/a, body: {metadata: {name: a}}, see: message}
      - {merge: /api/v1/namespaces/$ns-none/configmaps/a, body: {}, see: message}
      - {delete: /api/v1/namespaces/$ns-none/configmaps/a, see: message}
      - {post: /api/v1/namespaces/$ns-none/pods/a/eviction, body: *evict-a, see: message}
      - {post: /api/v1/namespaces/$ns-none/configmaps, body: {metadata: {name: Bad_Name}}, see: details}
    generated-names:
      - {create: configmaps, set: {metadata.generateName: aaaaaaaaaabbbbbbbbbbccccccccccddddddddddeeeeeeeeeeffffffffffgggggggggg},
         see: "metadata.name~.{63}"}
      - {create: configmaps, set: {metadata.generateName: Bad-}}
      - {create: jobs, set: {metadata.generateName: job-}, query: *dry, see: "spec.template.metadata.labels.job-name~job-.{5}"}
    bad-options:
      - {create: configmaps/a, query: {dryRun: "true"}, see: message details}
      - {create: configmaps/a, query: {fieldValidation: strict}, see: message}
      - {apply: configmaps/a, see: message}
      - {merge: configmaps/a, body: {}, query: {force: true}, see: message}
      - {delete: configmaps/a, query: {propagationPolicy: Later}, see: message}
      - {delete: configmaps/a, query: {gracePeriodSeconds: soon}}
    duplicate-fields:
      - {post: configmaps, raw: '{"metadata": {"name": "a"}, "data": {"k": "1", "k": "2"}, "x": 1}', see: data http.warnings}
      - {post: configmaps, raw: '{"metadata": {"name": "b", "name": "b"}}', query: {fieldValidation: Strict}, see: message}
      - {merge: configmaps/a, raw: '{"data": {"k": "1", "k": "3"}}', see: data http.warnings}
      - {strategic: configmaps/a, raw: '{"data": {"k": "1", "k": "3"}}', query: {fieldValidation: Strict}}
      - {jsonpatch: configmaps/a, raw: '[{"op": "add", "op": "add", "path": "/data/k", "value": "4"}]', see: http.warnings}
      - {apply: configmaps/a, by: one, query: {fieldValidation: Strict},
         raw: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {j: a, j: b}"}
    status-and-metadata:
      - {create: deployments/a}
      - {merge: deployments/a/status, body: {metadata: {labels: {a: b}, annotations: {a: b}}},
         see: metadata.labels metadata.annotations metadata.generation}
      - {merge: deployments/a/status, body: {status: {replicas: -1}}}
      - {merge: deployments/a/status, body: {status: {replicas: 1}}, query: *dry, see: status}
      - {get: deployments/a/status, see: kind status}

  patches:
    json-patch-on-missing-keys:
      - {create: configmaps/a}
      - {jsonpatch: configmaps/a, body: [{op: replace, path: /data/new, value: x}], see: data}
      - {jsonpatch: configmaps/a, body: [{op: remove, path: /data/none}], see: message}
      - {jsonpatch: configmaps/a, body: [{op: move, from: /data/none, path: /data/to}]}
      - {jsonpatch: configmaps/a, body: [{op: move, from: /data/new, path: /data/to}], see: data}
      - {jsonpatch: configmaps/a, body: [{op: test, path: /data/none, value: null}]}
      - {jsonpatch: configmaps/a, body: [{op: swap, path: /data}]}
      - {jsonpatch: configmaps/a, body: [{op: add, path: /data/k, value: x, note: y}], see: http.warnings}
      - {jsonpatch: configmaps/a, body: {op: add}}
    json-patch-on-lists:
      - {create: configmaps/a, set: *hold}
      - {jsonpatch: configmaps/a, body: [{op: add, path: /metadata/finalizers/-, value: a.io/a},
         {op: add, path: /metadata/finalizers/0, value: a.io/b}], see: metadata.finalizers}
      - {jsonpatch: configmaps/a, body: [{op: remove, path: /metadata/finalizers/-1}], see: metadata.finalizers}
      - {jsonpatch: configmaps/a, body: [{op: add, path: /metadata/finalizers/7, value: a.io/c}]}
      - {jsonpatch: configmaps/a, body: [{op: test, path: /metadata/finalizers, value: [a.io/b]}]}
    malformed-strategic-patches:
      - {create: deployments/a}
      - {strategic: deployments/a, body: {spec: {template: {spec: {containers: [{image: x}]}}}}, see: message}
      - {strategic: deployments/a, body: {spec: {$patch: other}}}
      - {strategic: deployments/a, body: {spec: {strategy: {$retainKeys: [rollingUpdate], type: Recreate}}}, see: message}
      - {strategic: deployments/a, body: {spec: {replicas: many}}}
      - {strategic: deployments/a, body: [1]}
    service-ports-merge-by-number:
      - {create: services/a, set: {spec.ports: [{name: a, port: 80}, {name: b, port: 81}]}}
      - {strategic: services/a, body: {spec: {ports: [{port: 81, targetPort: 9}]}}, see: spec.ports}
    a-budgets-selector-is-replaced:
      - {create: poddisruptionbudgets/a}
      - {strategic: poddisruptionbudgets/a, body: {spec: {selector: {matchLabels: {b: c}}}}, see: spec.selector}

  apply:
    conflict-messages:
      - {apply: deployments/a, by: one, set: {spec.replicas: 2}}
      - {merge: deployments/a, by: two, body: {metadata: {labels: {a: b}}}}
      - {apply: deployments/a, by: three, set: {spec.replicas: 3}, see: message details}
      - {apply: deployments/a, by: three, see: message details.causes|sorted,
         set: {spec.replicas: 3, metadata.labels.a: c, spec.template.spec.containers.0.image: "web:2"}}
    malformed:
      - {apply: deployments/a, by: one, set: {spec.replica: 2}, see: message}
      - {apply: deployments/a, by: one, set: {spec.replicas: "2"}, see: message}
      - {apply: deployments/a, by: one, set: {spec.template.spec.containers.1: {name: main}}, see: message}
      - {apply: deployments/a, by: one, set: {spec.template.spec.containers.0.resources.limits.cpu: lots}}
      - {apply: deployments/a, by: one, set: {spec.replicas: 1.5}}
      - {apply: deployments/a, by: one, set: {metadata.managedFields: []}, see: message}
      - {apply: deployments/a, by: one, set: {kind: null}, see: message}
      - {apply: deployments/a, by: one, set: {metadata.name: b}, see: message}
      - {apply: deployments/a/status, by: one, see: message}
    a-port-without-a-protocol-is-the-tcp-port:
      - {apply: services/a, by: one, see: metadata.managedFields}
      - {apply: services/a, by: two, body: {spec: {ports: [{port: 80, protocol: TCP, name: http}]}}, see: spec.ports}
    null-removes-a-value:
      - {apply: deployments/a, by: one, set: {spec.minReadySeconds: 5}}
      - {apply: deployments/a, by: two, query: {force: true}, see: spec.minReadySeconds metadata.managedFields.manager=two,
         raw: '{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": {"minReadySeconds": null}}'}
    upgrade-from-the-client-side:
      - create: configmaps/a
        by: kubectl-client-side-apply
        set:
          metadata.annotations:
            kubectl.kubernetes.io/last-applied-configuration:
              '{"apiVersion":"v1","data":{"k":"v"},"kind":"ConfigMap","metadata":{"name":"a"}}'
      - {apply: configmaps/a, by: kubectl, body: {data: {k: "<w>"}}, see: data metadata.annotations metadata.managedFields}
    owners-can-be-edited:
      - {apply: configmaps/a, by: one}
      - {jsonpatch: configmaps/a, body: [{op: replace, path: /metadata/managedFields/0/manager, value: two}],
         see: metadata.managedFields}
      - {merge: configmaps/a, body: {metadata: {managedFields: [{}]}}, see: metadata.managedFields}
      - {apply: configmaps/a, by: one, body: {data: {k: w}}, see: message}
    custom-resources:
      - {create: *crd}
      - *served
      - {apply: widgets/a, by: one, set: {spec.extra: 1}, see: message}
      - {apply: widgets/a, by: one, set: {spec.size: big}, see: message}
      - {apply: widgets/a, by: one, see: metadata.managedFields}
      - {apply: widgets/a, by: one, body: {}, see: spec metadata.managedFields metadata.generation}

  scale:
    put:
      - {create: statefulsets/a}
      - {put: statefulsets/a/scale, body: {metadata: {name: a}, spec: {replicas: 0}}, see: spec status}
      - {put: statefulsets/a/scale, body: {metadata: {name: a, resourceVersion: "1"}, spec: {replicas: 2}}, see: message}
      - {put: statefulsets/a/scale, body: {metadata: {name: a}, spec: {replicas: -1}}, see: message}
      - {put: statefulsets/a/scale, body: {metadata: {name: a}, spec: {replicas: 3}}, query: *dry, see: spec}
      - {put: statefulsets/b/scale, body: {metadata: {name: b}}, see: message}
      - {get: statefulsets/a, see: spec.replicas}
    selector-with-expressions:
      - create: replicasets/a
        set:
          spec.selector.matchExpressions:
            - {key: a, operator: NotIn, values: [y, x]}
            - {key: b, operator: DoesNotExist}
            - {key: app, operator: In, values: [web]}
      - {get: replicasets/a/scale, see: status}
    custom-resource-without-replicas:
      - {create: *crd, set: *scalable}
      - *served
      - {create: widgets/a, body: {}}
      - {get: widgets/a/scale, see: message}
      - {merge: widgets/a/scale, body: {metadata: {labels: {a: b}}}, see: message}
      - {merge: widgets/a/scale, body: {spec: {replicas: -1}}}
      - {merge: widgets/a/scale, body: {spec: {replicas: 2}}, see: spec status}
      - {get: widgets/a, see: spec metadata.generation}

  lists:
    pages-with-a-selector:
      - *three
      - {get: configmaps, query: {limit: 1, labelSelector: tier}, as: one, see: items.*.metadata.name metadata.remainingItemCount}
      - {get: configmaps, query: {limit: 5, labelSelector: tier, continue: $one.metadata.continue},
         see: items.*.metadata.name metadata.continue|present}
      - {get: configmaps, query: {limit: 3}, see: metadata.continue|present}
      - {get: configmaps, query: {limit: -1}, see: *names}
      - {get: configmaps, query: {limit: some}}
      - {get: configmaps, query: {continue: $one.metadata.continue, resourceVersion: "1"}, see: message}
    versions:
      - *three
      - {get: configmaps, query: {resourceVersion: $first.metadata.resourceVersion, resourceVersionMatch: Exact}, see: *names}
      - {get: configmaps, query: {resourceVersionMatch: Exact}, see: message}
      - {get: configmaps, query: {resourceVersion: x}, see: message}
    unknown-field-selectors:
      - {get: configmaps, query: {fieldSelector: a=b}, see: message}
      - {get: pods, query: {fieldSelector: a=b}, see: message}
      - {get: deployments, query: {fieldSelector: a=b}, see: message}
      - {watch: pods, query: {fieldSelector: a=b}}
      - {delete: pods, query: {fieldSelector: a=b}}
    a-pod-leaves-a-field-selector:
      - {create: pods/a, as: a}
      - {post: pods/a/binding, body: *bind-a}
      - {watch: pods, query: {fieldSelector: spec.nodeName=, resourceVersion: $a.metadata.resourceVersion}}
      - {watch: pods, query: {fieldSelector: spec.nodeName=node-1, resourceVersion: $a.metadata.resourceVersion}}

  deletion:
    what-a-delete-answers:
      - {create: services/a}
      - {delete: services/a, see: kind metadata.deletionTimestamp}
      - {create: deployments/a}
      - {delete: deployments/a, see: kind details}
      - {create: persistentvolumeclaims/a}
      - {delete: persistentvolumeclaims/a, query: {orphanDependents: false}, see: kind metadata.finalizers}
    collections:
      - *three
      - {delete: configmaps, query: *dry, see: *names}
      - {delete: configmaps, query: {fieldSelector: metadata.name=b}, see: items.*.metadata.name items.0.kind}
      - {delete: configmaps, query: {limit: 1}, see: *names}
      - {get: configmaps, see: *names}
    a-terminating-namespace:
      - *running-pod
      - {create: pods/b}
      - {delete: namespaces/$ns}
      - {create: configmaps/a, query: *dry, eventually: true, see: message details}
      - {apply: configmaps/a, by: one}
      - {post: pods/a/eviction, body: *evict-a, see: message}
      - {delete: pods/b}
      - {delete: namespaces/$ns, see: status.phase}
    a-definition:
      - {create: *crd}
      - *served
      - {create: widgets/a, set: *hold}
      - {create: widgets/b}
      - {delete: widgets/b, see: kind details}
      - {delete: *crd, see: kind metadata.finalizers}
      - {get: widgets/a, eventually: true, see: metadata.deletionTimestamp metadata.generation}
      - {create: widgets/b, see: message}
      - {merge: widgets/a, body: {metadata: {finalizers: null}}}

  pods:
    binding:
      - {create: pods/a}
      - {post: pods/a/binding, body: *bind-a, set: {metadata.name: b}, see: message}
      - {post: pods/a/binding, body: *bind-a, set: {target.name: null}, see: message}
      - {post: pods/a/binding, body: *bind-a, set: {metadata.uid: other}}
      - {post: pods/a/binding, body: *bind-a, query: *dry}
      - {post: /api/v1/namespaces/$ns/bindings, body: *bind-a, set: {metadata.annotations: {a: b}}}
      - {get: pods/a, see: spec.nodeName metadata.annotations metadata.generation}
      - {post: pods/a/binding, body: *bind-a, see: message details}
    eviction:
      - *running-pod
      - {post: pods/a/eviction, body: *evict-a, set: {metadata.name: b}, see: message}
      - {post: pods/a/eviction, body: *evict-a, set: {deleteOptions.preconditions.uid: other}}
      - {post: pods/a/eviction, body: *evict-a, set: {deleteOptions.propagationPolicy: Later}, query: *dry}
      - {post: pods/a/eviction, body: *evict-a, query: *dry}
      - {get: pods/a, see: metadata.deletionTimestamp status.conditions.*.type}
      - {post: pods/a/eviction, body: *evict-a, set: {apiVersion: policy/v1beta1, deleteOptions.gracePeriodSeconds: 7}}
      - {get: pods/a, see: metadata.deletionGracePeriodSeconds}
    two-budgets:
      - *running-pod
      - {create: poddisruptionbudgets/a}
      - {create: poddisruptionbudgets/b}
      - {post: pods/a/eviction, body: *evict-a, see: message}

  definitions:
    two-versions:
      - {create: *crd, set: *second-version}
      - *served
      - {create: widgets/a, set: {spec.colour: red}}
      - {get: /apis/$ns.example.com/v2/namespaces/$ns/widgets/a, see: apiVersion spec}
      - {get: /apis/$ns.example.com/v2/namespaces/$ns/widgets, see: apiVersion items.0.apiVersion metadata.continue}
      - {merge: /apis/$ns.example.com/v2/namespaces/$ns/widgets/a, body: {spec: {size: 2}}, see: metadata.generation}
      - {get: widgets/a, see: apiVersion spec}
    bodies-of-another-type:
      - {create: *crd}
      - *served
      - {create: widgets/a, set: {kind: null}}
      - {create: widgets/a, set: {kind: Other}}
      - {create: widgets/a, set: {apiVersion: v1}, see: message}
      - {create: widgets/a, set: {spec.extra: 1}, query: {fieldValidation: Strict}, see: message}
      - {create: widgets/a}
      - {merge: widgets/a, body: {kind: Other}}
      - {merge: widgets/a, body: {spec: {extra: 1}}, query: {fieldValidation: Strict}}
    a-new-default:
      - {create: *crd}
      - *served
      - {create: widgets/a, as: a}
      - {jsonpatch: *crd, body: [{op: add, value: red,
         path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/colour/default}], see: metadata.generation}
      - {get: widgets/a, eventually: true, see: spec metadata.resourceVersion==a}
    a-version-that-is-no-longer-served:
      - {create: *crd}
      - *served
      - {jsonpatch: *crd, body: [{op: replace, path: /spec/versions/0/served, value: false}]}
      - {get: widgets, eventually: true, skip: reason}
