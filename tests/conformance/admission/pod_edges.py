"""The rarer rules of the plugins PodSecurity and ServiceAccount: old versions, labels, updates and listed secrets."""

import random

from tests.conformance.admission.requests import namespace, obj, plain_pod, request

_PREFIX = "pod-security.kubernetes.io/"
_VERSIONS = ["latest", "v1.99", *(f"v1.{minor}" for minor in (0, 7, 8, 18, 19, 21, 22, 23, 24, 25, 27, 29, 31, 32, 33))]
_SYSCTLS = ["ip_local_reserved_ports", "tcp_fin_timeout", "tcp_rmem", "tcp_syncookies", "tcp_notsent_lowat"]
_CONTEXTS = [
    {"runAsUser": 0},
    {"runAsNonRoot": False},
    {"runAsNonRoot": True},
    *({"seccompProfile": {"type": kind}} for kind in ("Unconfined", "RuntimeDefault")),
    *({"seLinuxOptions": {"type": kind}} for kind in ("container_engine_t", "container_t", "spc_t")),
    {"seLinuxOptions": {"role": "r", "user": "u", "level": "s0"}},
    {"appArmorProfile": {"type": "Unconfined"}},
]
_CONTAINER_CONTEXTS = [
    {"privileged": True},
    {"allowPrivilegeEscalation": False, "privileged": False},
    {"capabilities": {"add": ["SYS_ADMIN", "KILL"], "drop": ["ALL"]}},
    {"capabilities": {"drop": ["all"]}},
    {"procMount": "Unmasked"},
]
_CONTAINER_FIELDS = [
    {"lifecycle": {"preStop": {"httpGet": {"host": "b.test", "port": 80}}}},
    {"startupProbe": {"tcpSocket": {"host": "a.test", "port": 80}}},
]
_VOLUMES = [
    {"name": "host", "hostPath": {"path": "/"}},
    {"name": "logs", "hostPath": {"path": "/var/log"}},
    {"name": "files", "nfs": {"server": "files.test", "path": "/"}},
    {"name": "disk", "iscsi": {"targetPortal": "disk.test", "iqn": "iqn.2001-04.test.disk:one", "lun": 0}},
    {"name": "driver", "csi": {"driver": "disk.test"}},
]


def _labels(rng):
    modes = rng.choice([["enforce"], ["enforce"], ["enforce", "warn"], ["warn", "audit"]])
    labels = {_PREFIX + mode: rng.choice(["baseline", "restricted", "restricted"]) for mode in modes}
    return labels | {f"{_PREFIX}{mode}-version": rng.choice(_VERSIONS) for mode in rng.sample(["enforce", "warn"], 1)}


def _linux_pod(rng):
    containers = [{"name": name, "image": "a", "securityContext": {}} for name in ("web", "agent", "setup")]
    spec = {"containers": containers[:2], "initContainers": containers[2:], "securityContext": {}}
    for container, port in zip(containers, (9, 80, 100), strict=True):
        for context in rng.sample(_CONTEXTS + _CONTAINER_CONTEXTS, rng.randint(0, 2)):
            container["securityContext"].update(context)
        if rng.random() < 0.2:
            container["ports"] = [{"containerPort": port, "hostPort": port}]
        if "procMount" in container["securityContext"]:
            spec["hostUsers"] = False
    for container in spec["containers"]:
        container.update(rng.choice([{}, {}, *_CONTAINER_FIELDS]))
    for context in rng.sample(_CONTEXTS, rng.randint(0, 2)):
        spec["securityContext"].update(context)
    sysctls = rng.sample(_SYSCTLS, rng.choice([0, 0, 2]))
    spec["securityContext"]["sysctls"] = [{"name": f"net.ipv4.{name}", "value": "1"} for name in sysctls]
    return obj("v1", "Pod", "web", spec=spec | {"volumes": rng.sample(_VOLUMES, rng.choice([0, 0, 1, 3]))})


def _rare_pod(rng):
    annotations = rng.choice(
        [
            {"container.apparmor.security.beta.kubernetes.io/web": rng.choice(["unconfined", "localhost/own"])},
            {"seccomp.security.alpha.kubernetes.io/pod": rng.choice(["unconfined", "docker/default"])},
            {"container.seccomp.security.alpha.kubernetes.io/web": "unconfined"},
        ]
    )
    host_process = {"hostNetwork": True, "securityContext": {"windowsOptions": {"hostProcess": True}}}
    if rng.random() < 0.5:
        return obj("v1", "Pod", "web", metadata={"annotations": annotations}, spec=plain_pod())
    return obj("v1", "Pod", "web", spec=plain_pod() | {"os": {"name": "windows"}} | rng.choice([{}, host_process]))


def standards(name, rng):
    pods = [_linux_pod(rng), _linux_pod(rng), _linux_pod(rng), _rare_pod(rng)]
    probes = [request("POST", f"/api/v1/namespaces/{name}/pods?dryRun=All", pod) for pod in pods]
    template = {"spec": _linux_pod(rng)["spec"] | {"restartPolicy": "Never"}}
    job = {"template": template}
    path, workload = rng.choice(
        [
            ("/api/v1/namespaces/{}/podtemplates", obj("v1", "PodTemplate", "web", template=template)),
            ("/apis/batch/v1/namespaces/{}/jobs", obj("batch/v1", "Job", "web", spec=job)),
            (
                "/apis/batch/v1/namespaces/{}/cronjobs",
                obj("batch/v1", "CronJob", "web", spec={"schedule": "@daily", "jobTemplate": {"spec": job}}),
            ),
        ]
    )
    probes.append(request("POST", f"{path.format(name)}?dryRun=All", workload))
    return {"setup": [namespace(name, _labels(rng))], "probes": probes}


def relabelling(name, rng):
    """Pods that are there before the labels are."""
    path = f"/api/v1/namespaces/{name}"
    specs = [_linux_pod(rng)["spec"], plain_pod(), plain_pod() | {"hostPID": True}]
    pods = [obj("v1", "Pod", f"web-{index}", spec=rng.choice(specs)) for index in range(rng.randint(1, 6))]
    setup = [namespace(name), *(request("POST", f"{path}/pods", pod) for pod in pods)]

    def relabel(labels, query=""):
        return request("PATCH", path + query, [{"op": "add", "path": "/metadata/labels", "value": labels}])

    wrong = {_PREFIX + key: rng.choice(["strict", "1.30", "v1.030", ""]) for key in ("warn", "audit-version", "other")}
    setup.append(relabel(_labels(rng)))
    probes = [relabel(_labels(rng), "?dryRun=All") for _ in range(3)]
    probes.append(relabel(dict(rng.sample(sorted(wrong.items()), 2)), "?dryRun=All"))
    for field, value in (("/spec/containers/0/image", "b"), ("/spec/activeDeadlineSeconds", 5)):
        probes.append(request("PATCH", f"{path}/pods/web-0?dryRun=All", [{"op": "add", "path": field, "value": value}]))
    return {"setup": setup, "probes": probes}


def accounts(name, rng):
    strict = {"annotations": {"kubernetes.io/enforce-mountable-secrets": rng.choice(["true", "true", "1", "no"])}}
    listed = [{"name": "listed"}]
    account = obj("v1", "ServiceAccount", "worker", metadata=strict, secrets=listed, imagePullSecrets=listed)

    def pod():
        secret, spec = rng.choice(["listed", "other", "other"]), plain_pod()
        variable = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": secret, "key": "key"}}}
        environment = rng.choice([{"env": [variable]}, {"envFrom": [{"secretRef": {"name": secret}}]}])
        token = {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}
        uses = [
            {"volumes": [{"name": "keys", "secret": {"secretName": secret}}]},
            {"volumes": [{"name": rng.choice(["token", "kube-api-access-own"]), **token}]},
            {"imagePullSecrets": [{"name": "listed"}, {"name": secret}]},
            {rng.choice(["containers", "initContainers"]): [{"name": "other", "image": "a", **environment}]},
        ]
        spec |= rng.choice(uses) | rng.choice([{}, *[{"serviceAccountName": "worker"}] * 3])
        if rng.random() < 0.3:
            mirror = {"annotations": {"kubernetes.io/config.mirror": "1"}}
            return obj("v1", "Pod", "web", metadata=mirror, spec=spec | {"nodeName": "node-0"})
        return obj("v1", "Pod", "web", spec=spec)

    path = f"/api/v1/namespaces/{name}"
    unnamed = obj("v1", "Pod", "", metadata={"generateName": "web-"}, spec=plain_pod() | {"serviceAccountName": "no"})
    keep = ["spec.serviceAccountName", "spec.imagePullSecrets", "spec.volumes", "spec.containers"]
    probes = [request("POST", f"{path}/pods?dryRun=All", each, keep=keep) for each in (pod(), pod(), pod(), unnamed)]
    return {"setup": [namespace(name), request("POST", f"{path}/serviceaccounts", account)], "probes": probes}


def edge_cases(seed, count):
    rng = random.Random(seed)
    families = [standards] * count + [relabelling] * (count // 4) + [accounts] * (count // 4)
    return [{"family": make.__name__, **make(f"edge-{index}", rng)} for index, make in enumerate(families)]
