"""What a scenario can do, and the stand-in for a kubelet that both sides use.

A step is a function of a `Side`. The text `$ns` in anything that it sends becomes the scenario's namespace.
"""

import json
import zlib

from harness import ApiError

SHARED_NODES = 3
HOLD = "example.com/hold"
"""A finalizer that nobody serves."""


class Side:
    """One scenario's view of a backend, which can `create`, `patch`, `delete` and `list`."""

    def __init__(self, backend, namespace):
        self.backend = backend
        self.namespace = namespace
        self.refusals = []

    def fill(self, value):
        return json.loads(json.dumps(value).replace("$ns", self.namespace))

    def list(self, kind):
        return self.backend.list(kind, self.namespace)

    def get(self, kind, name):
        return next(obj for obj in self.list(kind) if obj["metadata"]["name"] == self.fill(name))

    def pods(self, count, labels):
        """Pods that are alike to the scenario, so that it does not matter which are picked."""
        pods = [pod for pod in self.list("Pod") if labels.items() <= pod["metadata"].get("labels", {}).items()]
        return [pod for pod in pods if _is_active(pod)][:count]


def create(*manifests, owners=(), block=True):
    """`owners` are (kind, name) pairs."""

    def step(side):
        references = [_reference(side.get(*owner), block) for owner in owners]
        for manifest in side.fill(manifests):
            manifest["metadata"] |= {"namespace": side.namespace} | ({"ownerReferences": references} if owners else {})
            try:
                side.backend.create(manifest)
            except ApiError as error:
                side.refusals.append(f"{error.code} {error.message}")

    return step


def patch(kind, name, changes):
    return lambda side: side.backend.patch(kind, side.fill(name), side.namespace, side.fill(changes))


def edit(kind, name="web", **spec):
    return patch(kind, name, {"spec": spec})


def set_image(kind, image):
    return edit(kind, template={"spec": {"containers": [{"name": "main", "image": image}]}})


def delete(kind, name="web", propagation="Background"):
    return lambda side: side.backend.delete(kind, side.fill(name), side.namespace, propagation)


def release(kind, name):
    return patch(kind, name, {"metadata": {"finalizers": None}})


def patch_pods(changes, count=None, labels=None):
    def step(side):
        for pod in side.pods(count, labels or {}):
            side.backend.patch("Pod", pod["metadata"]["name"], side.namespace, changes)

    return step


def behave(behaviour, count=None, labels=None):
    """Have pods act as if they had another image."""
    return patch_pods({"metadata": {"annotations": {"behave": behaviour}}}, count, labels)


def delete_pods(count=None, labels=None):
    def step(side):
        for pod in side.pods(count, labels or {}):
            side.backend.delete("Pod", pod["metadata"]["name"], side.namespace, "Background")

    return step


def run_kubelet(backend, pods, now):
    """Act on each bound pod by the name of its image. Returns whether it wrote anything.

    `app` is ready, `unready` runs, `stuck` stays Pending, `succeed` ends, `fail:3` exits with 3, `crash:3` has
    restarted 3 times, and `slow` is ready and never finishes terminating.
    """
    has_written = False
    for pod in pods:
        metadata = pod["metadata"]
        behaviour = metadata.get("annotations", {}).get("behave", pod["spec"]["containers"][0]["image"])
        if "nodeName" not in pod["spec"]:
            continue
        if metadata.get("deletionGracePeriodSeconds") and not behaviour.startswith("slow"):
            if not _has_ended(pod):
                backend.patch("Pod", metadata["name"], metadata["namespace"], {"status": _status(pod, "fail:143", now)})
            backend.delete("Pod", metadata["name"], metadata["namespace"], "Background", grace_period=0)
            has_written = True
        elif _is_active(pod) and pod["status"].get("message") != behaviour and not behaviour.startswith("stuck"):
            backend.patch("Pod", metadata["name"], metadata["namespace"], {"status": _status(pod, behaviour, now)})
            has_written = True
    return has_written


def _status(pod, behaviour, now):
    name, _, number = behaviour.partition(":")
    phase = {"succeed": "Succeeded", "fail": "Failed"}.get(name, "Running")
    is_ready = name in ("app", "slow")
    code = int(number) if name == "fail" else 0
    state = {"running": {}} if phase == "Running" else {"terminated": {"exitCode": code, "finishedAt": now}}
    container = {"name": "main", "image": "app", "imageID": "", "ready": is_ready, "state": state}
    digest = zlib.crc32(pod["metadata"]["uid"].encode())
    address = f"10.{digest >> 16 & 255}.{digest >> 8 & 255}.{digest & 255}"
    return {
        "phase": phase,
        "message": behaviour,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "conditions": [{"type": "Ready", "status": str(is_ready), "lastTransitionTime": now}],
        "containerStatuses": [container | {"restartCount": int(number) if name == "crash" else 0}],
    }


def _has_ended(pod):
    return pod["status"]["phase"] in ("Succeeded", "Failed")


def _is_active(pod):
    return not _has_ended(pod) and "deletionTimestamp" not in pod["metadata"]


def _reference(owner, block):
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **identity, "blockOwnerDeletion": block}
