"""Random objects from a small vocabulary, so that writes often meet in the same fields."""

TIME = "2020-01-01T00:00:00Z"


def some(rng, share=0.4, **fields):
    return {key: value for key, value in fields.items() if rng.random() < share}


def few(rng, items):
    return rng.sample(items, rng.randint(0, min(3, len(items))))


def words(rng):
    return {key: rng.choice("xy") for key in few(rng, ["a", "b", "c"])}


def metadata(rng):
    owners = [{"apiVersion": "v1", "kind": "Secret", "name": rng.choice("mn"), "uid": uid} for uid in ("u1", "u2")]
    return some(rng, labels=words(rng), annotations=words(rng)) | some(
        rng, 0.15, finalizers=few(rng, ["a.io/x", "a.io/y", "a.io/z"]), ownerReferences=few(rng, owners)
    )


def container(rng, name):
    env = [{"name": key, "value": rng.choice("12")} for key in few(rng, ["A", "B", "C", "D"])]
    ports = [{"containerPort": port, **some(rng, protocol=rng.choice(["TCP", "UDP"]))} for port in few(rng, [80, 81])]
    resources = some(rng, 0.6, requests={"cpu": rng.choice(["0.1", "200m"])}, limits={"memory": "1Gi"})
    optional = some(rng, 0.3, env=env, ports=ports, args=few(rng, ["-a", "-b"]), resources=resources)
    return {"name": name, "image": rng.choice(["web:1", "web:2"]), **optional}


def pod_spec(rng):
    sources = [{"emptyDir": {}}, {"configMap": {"name": "a"}}]
    return {
        "containers": [container(rng, name) for name in rng.sample(["main", "side", "log"], rng.randint(1, 2))],
        **some(
            rng,
            0.2,
            nodeSelector=words(rng),
            tolerations=[{"key": key, "operator": "Exists"} for key in few(rng, ["a", "b"])],
            volumes=[{"name": name, **rng.choice(sources)} for name in few(rng, ["v", "w"])],
            securityContext=some(rng, runAsUser=rng.choice([1, 2]), fsGroup=3),
        ),
    }


def conditions(rng, types):
    return [
        {"type": type_, "status": rng.choice(["True", "False"]), **some(rng, lastTransitionTime=TIME, reason="Why")}
        for type_ in few(rng, types)
    ]


def workload(rng, **more):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod_spec(rng)}
    optional = some(rng, replicas=rng.randint(0, 3), **more)
    status = some(rng, 0.6, replicas=rng.randint(0, 2), conditions=conditions(rng, ["Available", "Progressing"]))
    return {"spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template, **optional}, "status": status}


def deployment(rng):
    strategies = [{"type": "Recreate"}, {"rollingUpdate": {"maxSurge": 2}}, {}]
    return workload(rng, paused=rng.random() < 0.5, strategy=rng.choice(strategies))


def pod(rng):
    spec = {"containers": [{"name": "main", "image": rng.choice(["web:1", "web:2"])}]}
    spec |= some(rng, 0.15, nodeName="node-1", activeDeadlineSeconds=60, schedulingGates=[{"name": "wait"}])
    phase = rng.choice(["Pending", "Running", "Running", "Succeeded"])
    return {"spec": spec, "status": some(rng, 0.7, phase=phase, conditions=conditions(rng, ["Ready", "Custom"]))}


def job(rng):
    spec = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "task:1"}]}
    template = {"metadata": {"labels": {"app": "task"}}, "spec": spec}
    optional = some(rng, parallelism=rng.randint(1, 2), suspend=rng.random() < 0.5)
    return {"spec": {"template": template, **optional}, "status": some(rng, active=1)}


def service(rng):
    ports = [{"name": f"p{port}", "port": port, **some(rng, targetPort=8080)} for port in rng.sample([80, 81, 82], 2)]
    return {"spec": {"ports": ports, **some(rng, selector=words(rng), type=rng.choice(["ClusterIP", "NodePort"]))}}


def budget(rng):
    selector = rng.choice([{}, {}, {"matchLabels": {"a": "x"}}])
    policy = some(rng, 0.2, unhealthyPodEvictionPolicy="AlwaysAllow")
    counts = {key: rng.randint(0, 2) for key in ("disruptionsAllowed", "currentHealthy", "desiredHealthy")}
    # A status that lags behind the spec would make the real server ask its caller to wait.
    return {"spec": {"minAvailable": 1, "selector": selector, **policy}, "status": {"observedGeneration": 99, **counts}}


def widget(rng):
    spec = some(
        rng,
        0.35,
        replicas=rng.randint(0, 3),
        colour=rng.choice(["red", "blue"]),
        parts=[{"name": name, **some(rng, size=rng.randint(1, 2))} for name in few(rng, ["a", "b", "c", "d"])],
        tags=few(rng, ["a", "b", "c"]),
        steps=few(rng, ["a", "b"]),
        whole=words(rng),
        notes=words(rng),
        free=some(rng, 0.6, a=rng.choice([1, "x", words(rng)]), b=few(rng, [1, 2])),
    )
    return {"spec": spec, "status": some(rng, 0.6, replicas=rng.randint(0, 2), phase=rng.choice("xy"))}


def core_event(rng):
    optional = some(rng, message=rng.choice("xy"), count=rng.randint(1, 2), lastTimestamp=TIME)
    return {"involvedObject": {"kind": "Pod", "name": "a", "namespace": "$ns"}, "reason": "Pulled", **optional}


def new_event(rng):
    series = {"count": rng.randint(2, 3), "lastObservedTime": "2020-01-01T00:00:01.000000Z"}
    reporter = {"reportingController": "a.io/b", "reportingInstance": "i", "eventTime": "2020-01-01T00:00:00.000000Z"}
    regarding = {"kind": "Pod", "name": "a", "namespace": "$ns"}
    fixed = {"regarding": regarding, "reason": "Pulled", "action": "Pull", "type": "Normal", **reporter}
    return fixed | some(rng, series=series, note="x")


def node(rng):
    taints = [{"key": key, "effect": "NoSchedule"} for key in few(rng, ["a", "b"])]
    addresses = [{"type": type_, "address": "a"} for type_ in few(rng, ["Hostname", "InternalDNS"])]
    status = some(rng, capacity={"cpu": rng.choice("12")}, addresses=addresses, conditions=conditions(rng, ["Ready"]))
    return {"spec": some(rng, taints=taints, unschedulable=rng.random() < 0.5), "status": status}


def namespace(rng):
    status = some(rng, phase=rng.choice(["Active", "Terminating"]), conditions=conditions(rng, ["A", "B"]))
    return {"spec": some(rng, finalizers=few(rng, ["kubernetes", "a.io/x"])), "status": status}


def daemon_set(rng):
    spec = {key: value for key, value in workload(rng)["spec"].items() if key != "replicas"}
    return {"spec": spec, "status": some(rng, numberReady=1, conditions=conditions(rng, ["A", "B"]))}


def cron_job(rng):
    spec = {"schedule": rng.choice(["@daily", "@hourly"]), "jobTemplate": {"spec": job(rng)["spec"]}}
    return {"spec": spec | some(rng, suspend=True), "status": some(rng, lastScheduleTime=TIME)}


def replication_controller(rng):
    template = {"metadata": {"labels": {"app": "web"}}, "spec": pod_spec(rng)}
    return {"spec": {"template": template, **some(rng, replicas=rng.randint(0, 2))}, "status": some(rng, replicas=1)}


def account(rng):
    secrets, pull_secrets = ([{"name": name} for name in few(rng, ["a", "b", "c"])] for _ in range(2))
    return some(rng, 0.6, secrets=secrets, imagePullSecrets=pull_secrets, automountServiceAccountToken=False)


def role(rng):
    return some(rng, 0.8, rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": [rng.choice(["get", "list"])]}])


def autoscaler(rng, **targets):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}
    spec = {"scaleTargetRef": target, "maxReplicas": rng.randint(2, 3), **some(rng, 0.7, **targets)}
    return {"spec": spec, "status": {"desiredReplicas": rng.randint(0, 2)}}


def new_autoscaler(rng):
    targets = {name: {"type": "Utilization", "averageUtilization": 50} for name in few(rng, ["cpu", "memory"])}
    metrics = [{"type": "Resource", "resource": {"name": name, "target": target}} for name, target in targets.items()]
    return autoscaler(rng, metrics=metrics)


def old_autoscaler(rng):
    return autoscaler(rng, targetCPUUtilizationPercentage=rng.choice([50, 60]))
