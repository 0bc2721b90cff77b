"""Random pods in namespaces with Pod Security labels."""

from tests.conformance.admission.requests import deployment, namespace, obj, request


def pod_security(name, rng):
    prefix = "pod-security.kubernetes.io/"
    labels = {
        prefix + mode: rng.choice(["baseline", "restricted"])
        for mode in rng.choice([["enforce"], ["enforce"], ["warn"], ["enforce", "warn"]])
    }
    if prefix + "enforce" in labels and rng.random() < 0.25:
        labels[prefix + "enforce-version"] = rng.choice(["latest", "v1.22", "v1.28", "v1.34"])
    on_pod = [
        {"hostNetwork": True},
        {"hostPID": True},
        {"hostIPC": True},
        {"volumes": [{"name": "v", "hostPath": {"path": "/tmp"}}]},
        {"volumes": [{"name": "v", "nfs": {"server": "files.test", "path": "/"}}]},
        {"volumes": [{"name": "v", "emptyDir": {}}]},
    ]
    pod_context = [
        {"runAsUser": 0},
        {"runAsNonRoot": False},
        {"seccompProfile": {"type": "Unconfined"}},
        {"seLinuxOptions": {"type": "spc_t"}},
        {"sysctls": [{"name": "kernel.msgmax", "value": "1"}]},
        {"sysctls": [{"name": "net.ipv4.tcp_keepalive_time", "value": "1"}]},
        {"appArmorProfile": {"type": "Unconfined"}},
        {"fsGroup": 0},
    ]
    context = [
        {"privileged": True, "allowPrivilegeEscalation": True},
        {"allowPrivilegeEscalation": True},
        {"runAsUser": 0},
        {"runAsNonRoot": False},
        {"capabilities": {"add": ["NET_ADMIN", "SYS_TIME"]}},
        {"capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}},
        {"capabilities": {"drop": ["ALL"], "add": ["CHOWN"]}},
        {"seccompProfile": {"type": "Unconfined"}},
        {"seLinuxOptions": {"user": "u"}},
    ]
    on_container = [
        {"ports": [{"containerPort": 80, "hostPort": 80}]},
        {"livenessProbe": {"httpGet": {"host": "other.test", "port": 80}}},
    ]

    def pod():
        is_hardened = rng.random() < 0.75
        own = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}} if is_hardened else {}
        made = [
            {"name": each, "image": "example.test/web:1", "securityContext": dict(own)}
            for each in ["web", "agent", "setup"][: rng.randint(1, 3)]
        ]
        spec = {
            "containers": made[:2],
            "initContainers": made[2:],
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
            if is_hardened
            else {},
        }
        for _ in range(rng.choice([0, 1, 1, 2, 3])):
            target, choices = rng.choice(
                [
                    (spec, on_pod),
                    (spec["securityContext"], pod_context),
                    (made[0], on_container),
                    *[(rng.choice(made)["securityContext"], context)] * 2,
                ]
            )
            target.update(rng.choice(choices))
        return spec

    probes = [
        request("POST", f"/api/v1/namespaces/{name}/pods?dryRun=All", obj("v1", "Pod", "web", spec=pod()))
        for _ in range(3)
    ]
    probes.append(request("POST", f"/apis/apps/v1/namespaces/{name}/deployments?dryRun=All", deployment(pod())))
    return {"setup": [namespace(name, labels)], "probes": probes}
