"""Pods that each show one rule: when probes fire, how containers stop, resizing, and a restart of the kubelet.

A resize that a kubelet would carry out on a running container is missing. That needs the pod's cgroup, which a kubelet
without privileges does not have.
"""

from tests.conformance.kubelet.answers import FOR_EVER, NODE
from tests.conformance.kubelet.generated import kept_pod

LONGEST_PERIOD = 15
SCRIPTS = {
    "serves": {"runs_for": FOR_EVER},
    "works-and-hangs": {"hangs_after": 7, "stop_code": 143},
    "slow": {"ready_after": 6},
    "deaf": {"hangs_after": 0},
    "hangs": {"hangs_after": 7},
    "stops-in-1": {"stops_in": 1},
    "stops-in-8": {"stops_in": 8},
    "never-stops": {"stops_in": 200},
    "succeeds": {"runs_for": 0.5},
    "fails": {"runs_for": 0.5, "exit_code": 1},
    "absent": {"pull_error": "no such image"},
}


def story(name, *containers, measure="", step=None, **spec):
    """`measure` names the time that is compared: `ready`, `killed` or `stopped`."""
    pod = kept_pod(name, {"nodeName": NODE, "containers": list(containers), **spec})
    images = {f"example.test/{key}:1": {"stop_code": 0, **script} for key, script in SCRIPTS.items()}
    return {"name": name, "story": measure, "images": images, "objects": [pod], "step": step}


def node_story(name, step):
    return {"name": name, "story": "", "images": {}, "objects": [], "step": step}


def runs(script, name="main", **fields):
    return {"name": name, "image": f"example.test/{script}:1", **fields}


def sidecar(script, name="proxy", **fields):
    return runs(script, name, restartPolicy="Always", **fields)


def probe(period, **fields):
    return {"exec": {"command": ["check"]}, "periodSeconds": period, **fields}


def pre_stop(seconds):
    return {"preStop": {"sleep": {"seconds": seconds}}}


def requests(cpu):
    return {"requests": {"cpu": cpu}}


def resize(cpu):
    return {"subresource": "resize", "patch": {"spec": {"containers": [{"name": "main", "resources": requests(cpu)}]}}}


def debug(*containers):
    return {"subresource": "ephemeralcontainers", "patch": {"spec": {"ephemeralContainers": list(containers)}}}


def deleted(name, *containers, grace, **spec):
    return story(name, *containers, measure="stopped", step="delete", terminationGracePeriodSeconds=grace, **spec)


SCRATCH = {"volumes": [{"name": "scratch", "emptyDir": {}}]}
MOUNT = {"volumeMounts": [{"name": "scratch", "mountPath": "/scratch"}]}
STARTUP = probe(1, failureThreshold=30)

PROBED = [
    story("ready-at-once", runs("serves", readinessProbe=probe(15)), measure="ready"),
    story("ready-after-delay", runs("serves", readinessProbe=probe(15, initialDelaySeconds=5)), measure="ready"),
    story("ready-after-failure", runs("slow", readinessProbe=probe(15)), measure="ready"),
    story("ready-after-startup", runs("slow", startupProbe=STARTUP, readinessProbe=probe(15)), measure="ready"),
    story("started-after-delay", runs("serves", startupProbe=probe(15, initialDelaySeconds=5)), measure="ready"),
    story("started-at-once", runs("serves", startupProbe=probe(15)), measure="ready"),
    story("liveness-passes", runs("serves", livenessProbe=probe(1))),
    story("liveness-once", runs("deaf", livenessProbe=probe(15, failureThreshold=1)), measure="killed"),
    story("liveness-delay", runs("deaf", livenessProbe=probe(6, initialDelaySeconds=8)), measure="killed"),
    story("liveness-hang", runs("hangs", livenessProbe=probe(5, failureThreshold=3)), measure="killed"),
    story("liveness-never", runs("works-and-hangs", livenessProbe=probe(1)), measure="killed", restartPolicy="Never"),
    story("startup-gives-up", runs("deaf", startupProbe=probe(6)), measure="killed"),
]
STORIES = [
    deleted("pre-stop", runs("stops-in-1", lifecycle=pre_stop(5)), grace=30),
    deleted("pre-stop-uses-grace", runs("stops-in-1", lifecycle=pre_stop(5)), grace=5),
    deleted("pre-stop-then-killed", runs("never-stops", lifecycle=pre_stop(5)), grace=5),
    deleted("grace-of-one", runs("stops-in-1"), runs("never-stops", "other"), grace=1),
    deleted(
        "sidecar-pre-stop", runs("stops-in-8"), initContainers=[sidecar("serves", lifecycle=pre_stop(5))], grace=30
    ),
    deleted("sidecar-after-grace", runs("never-stops"), initContainers=[sidecar("stops-in-1")], grace=5),
    deleted(
        "sidecars", runs("stops-in-1"), initContainers=[sidecar("serves", "a"), sidecar("stops-in-8", "b")], grace=30
    ),
    story(
        "resources", runs("serves", resources={"limits": {"memory": "16Mi"}, **requests("10m")}), runs("serves", "b")
    ),
    story("resources-ended", runs("succeeds", resources=requests("10m")), restartPolicy="Never"),
    story("resources-init", runs("absent"), initContainers=[runs("succeeds", "init", resources=requests("10m"))]),
    story("resize-infeasible", runs("serves", resources=requests("100m")), step=resize("1000")),
    story("resize-waiting", runs("absent", resources=requests("100m")), step=resize("200m")),
    story("ephemeral", runs("serves", **MOUNT), step=debug(runs("serves", "shell", **MOUNT)), **SCRATCH),
    story("ephemeral-ends", runs("serves"), step=debug(runs("fails", "z"), runs("succeeds", "a"))),
    story("ephemeral-absent", runs("serves"), step=debug(runs("absent", "shell"))),
    story("ephemeral-in-init", runs("serves"), initContainers=[runs("serves", "i")], step=debug(runs("serves", "sh"))),
    story("pull-secret", runs("serves"), imagePullSecrets=[{"name": "missing"}]),
    story("bad-names", {"name": "a", "image": "UPPER:1"}, {"name": "b", "image": "a:b:c"}),
    story("deadline", runs("serves"), activeDeadlineSeconds=8),
    node_story("node-cordoned", "cordon"),
]
RESTARTS = [
    story("restart-running", runs("serves", **MOUNT), step="restart", **SCRATCH),
    story("restart-probed", runs("serves", readinessProbe=probe(1), livenessProbe=probe(1)), step="restart"),
    story("restart-init", runs("serves"), initContainers=[runs("succeeds", "init"), sidecar("serves")], step="restart"),
    story("restart-finished", runs("succeeds"), restartPolicy="Never", step="restart"),
    node_story("node-restarted", "restart"),
]
