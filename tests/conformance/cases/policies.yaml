# ValidatingAdmissionPolicies. Each row has a `policy` and a `binding`, as changes to a spec that is about every write
# to a ConfigMap in the row's own namespace, which `$NS` stands for. `objects` are stored first, as is the ConfigMap
# `old`. Each of `requests` is a dry run. With no `requests`, the policy or else the binding is itself the probe.

# What expressions see
- policy: {validations: [{expression: "false", messageExpression: &summary "'%s %s %s %s %s %s %s'.format([request.operation, dyn(request.kind), dyn(request.resource), request.?subResource.orValue('-'), request.name, request.?namespace.orValue('-'), request.options.kind])"}]}
  requests: &writes
  - &create [POST, &maps /api/v1/namespaces/$NS/configmaps, {metadata: {name: new, labels: {team: red}}, data: {size: "7"}}]
  - &update [PUT, &old /api/v1/namespaces/$NS/configmaps/old, {metadata: {name: old}, data: {size: "1"}}]
  - [PATCH, *old, [{op: add, path: /metadata/labels/team, value: red}]]
  - &delete [DELETE, *old]
- policy: {validations: [{expression: "false", messageExpression: "'%s %s %s %s'.format([object == null, oldObject == null, request.dryRun, 'system:masters' in request.userInfo.groups])"}]}
  requests: *writes
- policy: {validations: [{expression: "object.?data.?size.orValue('') == oldObject.?data.size.orValue('') || has(oldObject.data)"}]}
  requests: *writes
- policy: {validations: [{expression: "object.data.size == '7'"}]}
  requests: *writes
- policy: {validations: [{expression: "false", messageExpression: "'%s %s %s'.format([object.kind, has(object.metadata.uid), has(object.metadata.resourceVersion)])"}]}
  requests: [*create, *update]
- policy: {validations: [{expression: "false", messageExpression: "namespaceObject.metadata.labels['case'] + ' ' + namespaceObject.status.phase + ' ' + namespaceObject.spec.finalizers[0]"}]}
  requests: [*create]
- policy: {validations: [{expression: "!authorizer.requestResource.check('delete').allowed() || !authorizer.group('').resource('pods').namespace('a').name('b').check('get').allowed() || !authorizer.path('/healthz').check('get').allowed()", message: allowed}]}
  requests: [*create]
- policy: {validations: [{expression: "!authorizer.requestResource.check('delete').allowed() || !authorizer.path('/healthz').check('get').allowed()", message: allowed}]}
  requests: [*create]
- policy: {validations: [{expression: "authorizer.serviceAccount('$NS', 'nobody').group('').resource('secrets').check('list').allowed()", message: not allowed}]}
  requests: [*create]
- policy: {validations: [{expression: "authorizer.path('').check('get').allowed()"}]}
  requests: [*create]

# Variables
- policy:
    variables: [{name: broken, expression: object.nothing}, {name: size, expression: "int(object.data.size)"}, {name: twice, expression: "variables.size * 2"}]
    validations: [{expression: "variables.twice < 5", messageExpression: "'twice is %d'.format([variables.twice])"}]
  requests: *writes
- policy:
    variables: [{name: team, expression: "object.metadata.?labels.?team"}, {name: size, expression: "quantity(object.data.size)"}]
    validations: [{expression: "variables.team.orValue('none') != 'red' && variables.size.isLessThan(quantity('2'))"}]
  requests: [*create, *update]
- policy: {variables: [{name: a, expression: "1"}, {name: a, expression: "2"}], validations: [{expression: "false", messageExpression: "string(variables.a)"}]}
  requests: [*create]
- policy: {variables: [{name: sizes, expression: "{'a': [1, 2]}"}], validations: [{expression: "variables.sizes.a[1] == 1 && has(variables.sizes)"}]}
  requests: [*create]

# Messages, reasons, actions and failures
- policy: {validations: [{expression: "object.data.size != '7'", reason: RequestEntityTooLarge, messageExpression: "'a' + object.nothing", message: " plain "}, {expression: " false ", messageExpression: "' '"}]}
  requests: [*create, *update]
- policy: {validations: [{expression: "false", message: one}, {expression: "object.nothing == 1"}, {expression: "false", message: one}]}
  binding: {validationActions: [Warn, Audit]}
  requests: [*create]
- policy: {failurePolicy: Ignore, validations: [{expression: "object.nothing == 1"}, {expression: "object.data.size == '1'"}]}
  requests: [*create, *update]
- policy: {validations: [{expression: "true"}], auditAnnotations: [{key: team, valueExpression: "string(object.metadata.labels.team)"}]}
  binding: {validationActions: [Audit]}
  requests: [*create, *update]
- policy: {matchConditions: [{name: a, expression: "object.nothing == 1"}, {name: b, expression: "request.operation == 'CREATE'"}]}
  requests: [*create, *update]
- policy: {failurePolicy: Ignore, matchConditions: [{name: a, expression: "object.nothing == 1"}]}
  requests: [*create]
- policy: {matchConditions: [{name: a, expression: "object.nothing == 1"}]}
  binding: {validationActions: [Warn]}
  requests: [*create]
- policy: {matchConditions: [{name: a, expression: "namespaceObject == null"}]}
  requests: [*create]
- binding: {policyName: missing}
  requests: [*create]

# Parameters
- policy: &limited {paramKind: {apiVersion: v1, kind: Secret}, validations: [{expression: "params == null", messageExpression: "params.kind + ' ' + params.metadata.name"}]}
  requests: [*create]
- policy: *limited
  binding: {paramRef: {name: one, parameterNotFoundAction: Deny}}
  objects: &secrets
  - [/api/v1/namespaces/$NS/secrets, {metadata: {name: one, labels: {use: "yes"}}}]
  - [/api/v1/namespaces/$NS/secrets, {metadata: {name: two, labels: {use: "yes"}}}]
  - [/api/v1/namespaces/$NS/secrets, {metadata: {name: three}}]
  requests: [*create]
- policy: *limited
  binding: {paramRef: {selector: {matchLabels: {use: "yes"}}, parameterNotFoundAction: Deny}, validationActions: [Warn]}
  objects: *secrets
  requests: [*create]
- policy: *limited
  binding: {paramRef: {selector: {}, parameterNotFoundAction: Deny}, validationActions: [Warn]}
  requests: [*create]
- policy: {<<: *limited, failurePolicy: Ignore}
  binding: {paramRef: {name: one, parameterNotFoundAction: Deny}}
  requests: [*create]
- policy: {<<: *limited, matchConditions: [{name: a, expression: "params.metadata.name == 'two'"}]}
  binding: {paramRef: {selector: {}, parameterNotFoundAction: Allow}}
  objects: *secrets
  requests: [*create]
- policy: {<<: *limited, paramKind: {apiVersion: v1, kind: Namespace}}
  binding: {paramRef: {name: default, parameterNotFoundAction: Deny}}
  requests: [*create]
- policy: {<<: *limited, paramKind: {apiVersion: v1, kind: Namespace}}
  binding: {paramRef: {name: default, namespace: default, parameterNotFoundAction: Deny}}
  requests: [*create]
- policy: {<<: *limited, paramKind: {apiVersion: missing.example.test/v1, kind: Limit}}
  requests: [*create]
- binding: {paramRef: {name: one, parameterNotFoundAction: Deny}}
  requests: [*create]

# Matching
- binding: {matchResources: {objectSelector: {matchLabels: {age: old}}}}
  requests: *writes
- binding: {matchResources: {objectSelector: {matchExpressions: [{key: age, operator: DoesNotExist}]}}}
  requests: *writes
- binding: {matchResources: {resourceRules: [&rule {apiGroups: [""], apiVersions: [v1], operations: [UPDATE, DELETE], resources: [configmaps]}]}}
  requests: *writes
- binding: {matchResources: {excludeResourceRules: [{<<: *rule, operations: ["*"], resourceNames: [new]}]}}
  requests: *writes
- rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: [configmaps], scope: Cluster, resourceNames: [new]}]
  requests: [*create]
- rules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [deployments]}]
  policy: &summarized {validations: [{expression: "false", messageExpression: *summary}]}
  objects: &deployment
  - [/apis/apps/v1/namespaces/$NS/deployments, {metadata: {name: web}, spec: {paused: true, replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: &pod {containers: [{name: a, image: a}]}}}}]
  requests: &subresources
  - [PATCH, /apis/apps/v1/namespaces/$NS/deployments/web, [{op: add, path: /spec/replicas, value: 2}]]
  - [PATCH, /apis/apps/v1/namespaces/$NS/deployments/web/scale, [{op: add, path: /spec/replicas, value: 2}]]
  - [PATCH, /apis/apps/v1/namespaces/$NS/deployments/web/status, [{op: add, path: /status/replicas, value: 2}]]
- {rules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: ["deployments/*"]}], policy: *summarized, objects: *deployment, requests: *subresources}
- rules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: ["*/scale"]}]
  policy: {validations: [{expression: "false", messageExpression: "'%s %d %s'.format([object.kind, object.spec.replicas, oldObject.spec])"}]}
  objects: *deployment
  requests: *subresources
- rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, DELETE], resources: [pods/eviction, pods/binding, pods]}]
  policy: {validations: [{expression: "false", messageExpression: *summary}, {expression: "false", messageExpression: "'%s %s %s'.format([object.?kind.orValue('-'), object.?target.name.orValue('-'), oldObject == null])"}]}
  binding: {validationActions: [Warn]}
  objects: [[/api/v1/namespaces/$NS/pods, {metadata: {name: web}, spec: *pod}]]
  requests:
  - [POST, /api/v1/namespaces/$NS/pods/web/eviction, {apiVersion: policy/v1, kind: Eviction, metadata: {name: web}}]
  - [POST, /api/v1/namespaces/$NS/pods/web/binding, {apiVersion: v1, kind: Binding, metadata: {name: web}, target: {name: node}}]
  - [DELETE, /api/v1/namespaces/$NS/pods/web]
- rules: &first_version [{apiGroups: [autoscaling], apiVersions: [v1], operations: [CREATE], resources: [horizontalpodautoscalers]}]
  policy: {validations: [{expression: "false", messageExpression: "'%s %s %s %d'.format([object.apiVersion, request.kind.version, request.requestKind.version, object.spec.targetCPUUtilizationPercentage])"}]}
  requests: &autoscaler
  - [POST, /apis/autoscaling/v2/namespaces/$NS/horizontalpodautoscalers, {metadata: {name: web}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}]
- {rules: *first_version, policy: {matchConstraints: {matchPolicy: Exact}}, requests: *autoscaler}
- rules: [{apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [namespaces], scope: Cluster}]
  policy: {validations: [{expression: "namespaceObject != null", messageExpression: *summary}]}
  requests:
  - [POST, /api/v1/namespaces, {metadata: {name: $NS-more, labels: {case: $NS}}}]
  - [POST, /api/v1/namespaces, {metadata: {name: $NS-other}}]
  - [PUT, /api/v1/namespaces/$NS, {metadata: {name: $NS}}]
  - [DELETE, /api/v1/namespaces/$NS]
- rules: &classes [{apiGroups: [scheduling.k8s.io], apiVersions: [v1], operations: [CREATE], resources: [priorityclasses], resourceNames: [$NS]}]
  policy: *summarized
  requests: &class [[POST, /apis/scheduling.k8s.io/v1/priorityclasses, {metadata: {name: $NS}, value: 1}]]
- {rules: *classes, policy: *limited, binding: {paramRef: {name: one, parameterNotFoundAction: Deny}}, requests: *class}
- rules: [{apiGroups: [admissionregistration.k8s.io], apiVersions: [v1], operations: [DELETE], resources: ["*"], resourceNames: [$NS]}]
  requests: [[DELETE, /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/$NS]]

# The policy itself
- policy: {validations: [{expression: object.x}]}
- policy: {validations: [{expression: "params.x == 1"}]}
- policy: {validations: [{expression: " "}]}
- policy: {validations: [{expression: "true &&\ntrue"}]}
- policy: {validations: [{expression: "1 +"}]}
- policy: {validations: [{expression: "request.uid == ''"}]}
- policy: {validations: [{expression: "namespaceObject.metadata.lables.a == ''"}]}
- policy: {validations: [{expression: "object.kind in [object.a, 'b']"}]}
- policy: {validations: [{expression: "variables.a"}]}
- policy: {validations: [{expression: "true", message: " "}, {expression: "true", message: "a\nb"}, {expression: "true", reason: Unauthorized}]}
- policy: {validations: [{expression: "true", messageExpression: " "}, {expression: "true", messageExpression: object.x}]}
- policy: {validations: [{expression: "true", messageExpression: "authorizer.path('/').check('get').reason()"}]}
- policy: {variables: [{name: a-b, expression: "1"}, {name: namespace, expression: "1"}, {name: " ", expression: " "}]}
- policy: {variables: [{name: a, expression: variables.b}, {name: b, expression: "1"}]}
- policy: {variables: [{name: a, expression: "1 +"}], validations: [{expression: "variables.a == 1"}]}
- policy: {variables: [{name: a, expression: "1"}], validations: [{expression: "variables.a == 'a'"}]}
- policy: {variables: [{name: a, expression: "true"}], matchConditions: [{name: a, expression: variables.a}]}
- policy: {matchConditions: [{name: a, expression: object}, {name: a, expression: " "}]}
- policy: {auditAnnotations: [{key: a, valueExpression: "1"}]}
- policy: {auditAnnotations: [{key: a, valueExpression: "null"}, {key: a, valueExpression: "'a'"}]}
- policy: {auditAnnotations: [{key: a b, valueExpression: "'a'"}]}
- policy: {paramKind: {apiVersion: a/b/c, kind: a b}}
- policy: {paramKind: {apiVersion: A_/, kind: A}}
- rules: [{<<: *rule, resourceNames: [a/b, c, c]}]
- rules: [{<<: *rule, resources: ["*", a, b/*, b/c, "*/d", e/d]}]
- rules: [{<<: *rule, resources: ["*/*", a]}]
- rules: [{<<: *rule, resources: [a, "*"]}]
- binding: {paramRef: {name: a/b, parameterNotFoundAction: Deny}}
- binding: {validationActions: [Deny, Warn]}
