# A pod's `resize` and `ephemeralcontainers`. The format is that of api.yaml.

resources:
  pods:
    apiVersion: v1
    kind: Pod
    template:
      spec:
        initContainers:
          - {name: init, image: "init:1", resources: &small {requests: {cpu: 100m}, limits: {memory: 64Mi}}}
          - {name: proxy, image: "proxy:1", restartPolicy: Always, resources: *small}
        containers: [{name: main, image: "web:1", resources: *small}]
        volumes: [{name: data, emptyDir: {}}]
  limitranges: {apiVersion: v1, kind: LimitRange}

fragments:
  - &more {spec: {containers: [{name: main, resources: {requests: {cpu: 200m}}}]}}
  - &shell {spec: {ephemeralContainers: [{name: shell, image: busybox}]}}
  - &plain {spec.initContainers: null}

cases:
  resize:
    changes-resources-alone:
      - {create: pods/a}
      - {strategic: pods/a/resize, body: *more, see: spec.containers.0.resources metadata.generation}
      - {edit: pods/a/resize, set: {spec.containers.0.image: "web:2", metadata.labels: {a: b}, spec.containers.0.resources.limits.memory: 128Mi},
         see: spec.containers.0 metadata.labels metadata.generation}
      - {edit: pods/a/resize, set: {spec.containers.0.resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]},
         see: spec.containers.0.resizePolicy}
      - {get: pods/a/resize, see: kind spec.containers.0.resources}
      - {strategic: pods/a, body: {spec: {containers: [{name: main, resources: {requests: {cpu: 300m}}}]}}}
    init-containers:
      - {create: pods/a}
      - {edit: pods/a/resize, set: {spec.initContainers.1.resources.requests.cpu: 200m}, see: spec.initContainers.1.resources}
      - {edit: pods/a/resize, set: {spec.initContainers.0.resources.requests.cpu: 200m}, see: message}
    keeps-the-qos-class:
      - {create: pods/a, set: *plain}
      - {edit: pods/a/resize, set: {spec.containers.0.resources.limits.cpu: 100m}, see: message}
    removes-nothing:
      - {create: pods/a}
      - {edit: pods/a/resize, set: {spec.containers.0.resources.limits: null}, see: message}
      - {edit: pods/a/resize, set: {spec.containers.0.resources.requests.cpu: null}, see: message}
      - {edit: pods/a/resize, set: {spec.initContainers.1.resources.requests.cpu: null}, see: message}
    only-cpu-and-memory:
      - {create: pods/a}
      - {edit: pods/a/resize, set: {spec.containers.0.resources.requests.ephemeral-storage: 1Gi}, see: message}
      - {edit: pods/a/resize, set: {spec.initContainers.1.resources.requests.ephemeral-storage: 1Gi}, see: message}
    stays-valid:
      - {create: pods/a}
      - {edit: pods/a/resize, set: {spec.containers.0.resources.requests.memory: 1Gi}, see: message}
      - {edit: pods/a/resize, set: {spec.containers.0.resources: {requests: {cpu: 100m, memory: 32Mi}, limits: {memory: 32Mi}}},
         see: spec.containers.0.resources}
    other-containers:
      - {create: pods/a}
      - {edit: pods/a/resize, set: {spec.containers.0.name: other}, see: message}
      - {edit: pods/a/resize, set: {spec.containers.1: {name: other, image: "web:1"}}, see: message}
    a-node-without-support:
      - {create: pods/a, set: {spec.nodeName: node-1}}
      - {merge: pods/a/status, body: {status: {phase: Running, containerStatuses: [{name: main, state: {running: {}}}]}}}
      - {strategic: pods/a/resize, body: *more, see: message}
    pod-level-resources:
      - {create: pods/a, set: {spec.resources: {requests: {cpu: "1"}}}}
      - {strategic: pods/a/resize, body: *more, see: message}
    windows:
      - {create: pods/a, set: {spec.os: {name: windows}}}
      - {strategic: pods/a/resize, body: *more, see: message}
    static:
      - {create: pods/a, set: {spec.nodeName: node-1, metadata.annotations: {kubernetes.io/config.mirror: x}}}
      - {strategic: pods/a/resize, body: *more, see: message}
      - {strategic: pods/a/ephemeralcontainers, body: *shell, see: message}
    limit-ranges:
      - {create: pods/a}
      - {create: limitranges/a, body: {metadata: {name: a}, spec: {limits: [{type: Pod, min: {cpu: 150m}}]}}}
      - {strategic: pods/a/resize, body: {spec: {containers: [{name: main, resources: {requests: {cpu: 10m}}}]}}, see: message}
  ephemeral:
    are-only-added:
      - {create: pods/a}
      - {strategic: pods/a/ephemeralcontainers, body: *shell, see: spec.ephemeralContainers metadata.generation}
      - {edit: pods/a/ephemeralcontainers, set: {spec.containers.0.image: "web:2", metadata.labels: {a: b}},
         see: spec.containers.0.image metadata.labels metadata.generation}
      - {edit: pods/a/ephemeralcontainers, set: {spec.ephemeralContainers.0.image: alpine}}
      - {edit: pods/a/ephemeralcontainers, set: {spec.ephemeralContainers: null}, see: message}
      - {edit: pods/a, set: {spec.ephemeralContainers: null}}
      - {edit: pods/a, set: {spec.containers.0.image: "web:2"}, see: spec.ephemeralContainers.0.name}
    are-validated:
      - {create: pods/a}
      - {edit: pods/a/ephemeralcontainers, set: {spec.ephemeralContainers: [{name: main, image: busybox}]}, see: message}
      - {edit: pods/a/ephemeralcontainers, set: {spec.ephemeralContainers: [{name: sh, image: busybox, targetContainerName: x}]}}
      - {edit: pods/a/ephemeralcontainers, set: {spec.ephemeralContainers: [{name: sh, image: busybox, ports: [{containerPort: 1}]}]}}
      - {edit: pods/a/ephemeralcontainers, set: {spec.ephemeralContainers: [{name: sh, image: busybox, volumeMounts: [{name: x, mountPath: /x}]}]}}
      - {edit: pods/a/ephemeralcontainers, set: {spec.ephemeralContainers: [{name: sh, image: busybox, volumeMounts: [{name: data, mountPath: /x, subPath: y}]}]}}
