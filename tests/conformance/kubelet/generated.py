"""Random pods: init containers, sidecars and main containers that run, end or can't start, under each policy."""

from tests.conformance.kubelet.answers import FOR_EVER, NODE

PROBE = {"exec": {"command": ["check"]}, "periodSeconds": 1, "failureThreshold": 2}
TROUBLES = ["fails", "fails", "oom", "no-image", "bad-image", "never-pull", "no-config", "no-key", "root"]
LIVES = ["runs"] * 6 + ["ready", "unready", "starting", "hangs", "slow-stop"]
SMALL = {"cpu": "10m", "memory": "16Mi"}
EXTRAS = {
    "gate": {"readinessGates": [{"conditionType": "example.test/gate"}]},
    "deadline": {"activeDeadlineSeconds": 10},
    "host": {"hostNetwork": True},
    "too-big": {},
    "selector": {"nodeSelector": {"absent": "label"}},
}
# For each life: the fields of its container, and the options of its script.
FIXED_LIVES = {
    "runs": ({}, {}),
    "succeeds": ({}, {"runs_for": 0.5}),
    "oom": ({}, {"runs_for": 0.5, "oom": True}),
    "no-image": ({}, {"pull_error": "no such image"}),
    "bad-image": ({"image": "Not/A Name"}, {}),
    "never-pull": ({"imagePullPolicy": "Never"}, {"pull_error": "no such image"}),
    "root": ({"securityContext": {"runAsNonRoot": True, "runAsUser": 0}}, {}),
    "ready": ({"readinessProbe": PROBE}, {"ready_after": 3}),
    "unready": ({"readinessProbe": PROBE}, {"ready_after": FOR_EVER}),
    "starting": ({"startupProbe": {**PROBE, "failureThreshold": 500}}, {"ready_after": FOR_EVER}),
    "hangs": ({"readinessProbe": PROBE}, {"hangs_after": 4}),
    "slow-stop": ({}, {"stops_in": 200}),
}


def generate(name, rng):
    policy = rng.choice(["Always", "Always", "Never", "Never", "OnFailure"])
    spec = {"nodeName": NODE, "restartPolicy": policy, "terminationGracePeriodSeconds": rng.choice([3, 3, 300])}
    images = {}

    def container(role, own_name, life):
        fields, options = _life(life, name, rng)
        made = {"name": own_name, "image": f"example.test/{name}-{own_name}:1", **fields}
        if role == "sidecar":
            made["restartPolicy"] = "Always"
        if rng.random() < 0.3:
            made["resources"] = rng.choice([{"requests": SMALL}, {"limits": SMALL}])
        if "volumes" in spec and rng.random() < 0.7:
            made["volumeMounts"] = [{"name": "data", "mountPath": "/data", "readOnly": rng.random() < 0.5}]
        is_server = role == "sidecar" or (role, policy) == ("main", "Always")
        images[made["image"]] = {"runs_for": FOR_EVER, "stop_code": 0 if is_server else 143, **options}
        return made

    if rng.random() < 0.3:
        sources = [{"emptyDir": {}}, {"configMap": {"name": name}}, {"configMap": {"name": "missing"}}]
        source = rng.choice([*sources, {"secret": {"secretName": "missing", "optional": True}}])
        spec["volumes"] = [{"name": "data", **source}]
    first = [_init_role_and_life(rng) for _ in range(rng.choice([0, 0, 0, 1, 1, 2]))]
    if first:
        spec["initContainers"] = [container(role, f"{role}-{index}", life) for index, (role, life) in enumerate(first)]
    names = ["web", "agent"][: rng.choice([1, 1, 2])]
    spec["containers"] = [container("main", each, rng.choice(LIVES + ["succeeds"] * 4 + TROUBLES)) for each in names]
    extra = rng.choice([None] * 12 + list(EXTRAS))
    spec |= EXTRAS.get(extra, {})
    if extra == "too-big":
        spec["containers"][0]["resources"] = {"limits": {"example.test/widget": "1"}, "requests": {"memory": "100Ti"}}
    step = rng.choice([None, None, None, None if extra == "deadline" else "delete"])
    objects = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"key": "value"}},
        kept_pod(name, spec),
    ]
    return {"name": name, "images": images, "objects": objects, "step": step}


def kept_pod(name, spec):
    """A pod whose last status can be read after it is deleted."""
    metadata = {"name": name, "finalizers": ["example.test/keep"]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _init_role_and_life(rng):
    if rng.random() < 0.6:
        return "init", rng.choice(["succeeds"] * 16 + ["runs"] * 2 + TROUBLES)
    return "sidecar", rng.choice([*LIVES, "fails"])


def _life(life, name, rng):
    if life == "fails":
        return {}, {"runs_for": 0.5, "exit_code": rng.choice([1, 2, 42])}
    if life == "no-config":
        return {"envFrom": [{rng.choice(["configMapRef", "secretRef"]): {"name": "missing"}}]}, {}
    if life == "no-key":
        return {"env": [{"name": "A", "valueFrom": {"configMapKeyRef": {"name": name, "key": "other"}}}]}, {}
    return FIXED_LIVES[life]
