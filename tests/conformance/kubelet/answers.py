"""What is compared of a pod or a node. Times, ids and addresses are masked, as is what depends on when one looks."""

import re
from datetime import datetime

NODE = "node-0"
STEP_AT = 12
LOOK_AT = 27
FOR_EVER = 100_000
TOLERANCE = 2
"""Seconds. The API's times are whole seconds, and a kubelet looks at its containers once a second."""

MASKED = {"startTime", "startedAt", "finishedAt", "lastTransitionTime", "lastProbeTime", "lastHeartbeatTime"}
MASKED |= {"containerID", "imageID", "podIP", "hostIP", "ip"}
WORDING = {
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "UID",
    r"back-off \w+ restarting": "back-off restarting",
    r"used: \d+": "used: N",
    r"capacity: \d+": "capacity: N",
}
STATUS_LISTS = ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")
MACHINES_OWN_EVENTS = {"CgroupV1", "NodeAllocatableEnforced", "InvalidDiskCapacity"}


def answer_of(case, pod, events):
    """A story's answer also has each container's `resources`, the types of Events, and how long things took."""
    own = [event for event in events if event["involvedObject"].get("name") == case["name"]]
    reasons = {event["reason"] for event in own} - {"Pulling"}
    status = masked(pod["status"], hidden=("user",) if "story" in case else ("user", "resources"))
    if "podIP" not in status and "NodeAffinity" in reasons:
        reasons.discard("FailedMount")  # The volume manager races with admission.
    for entry in _entries(status):
        if status["phase"] in ("Succeeded", "Failed"):
            entry.pop("lastState", None)  # It races with the removal of dead containers.
        elif entry["restartCount"]:
            entry["state"] = "restarting"  # Terminated, backing off or briefly running, by when the kubelet looked.
    answer = {"status": status, "events": sorted(reasons)}
    if "story" in case:
        answer["warnings"] = sorted({event["reason"] for event in own if event["type"] == "Warning"})
        answer["seconds"] = _seconds(case["story"], pod, own)
    return answer


def node_answer(node, events):
    status = node["status"]
    info = status["nodeInfo"]
    reasons = {event["reason"] for event in events if event["involvedObject"]["kind"] == "Node"}
    return {
        "conditions": [masked(condition) for condition in status["conditions"]],
        "nodeInfo": {key: bool(value) for key, value in info.items()},
        "system": [info["kubeletVersion"], info["operatingSystem"]],
        "port": bool(status["daemonEndpoints"]["kubeletEndpoint"]["Port"]),
        "events": sorted(reasons - MACHINES_OWN_EVENTS - {"RegisteredNode"}),  # That one is a controller's.
    }


def masked(value, key="", hidden=()):
    if isinstance(value, dict):
        if value.get("reason") in ("ErrImagePull", "ImagePullBackOff"):
            return {"reason": "ImagePullBackOff"}
        return {name: masked(it, name, hidden) for name, it in value.items() if it is not None and name not in hidden}
    if isinstance(value, list):
        items = [masked(item, hidden=hidden) for item in value]
        return {item["type"]: item for item in items} if key == "conditions" else items
    if key in MASKED:
        return bool(value)
    if key == "restartCount":
        return min(value, 1)
    if key == "message":
        for pattern, replacement in WORDING.items():
            value = re.sub(pattern, replacement, value)
    return value


def differences(real, ours, path=""):
    """Each place where two answers differ, with both values."""
    if isinstance(real, dict) and isinstance(ours, dict):
        for key in {**real, **ours}:
            yield from differences(real.get(key), ours.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(real, list) and isinstance(ours, list) and len(real) == len(ours) and path != "events":
        for left, right in zip(real, ours, strict=True):
            yield from differences(left, right, f"{path}[]")
    elif path.startswith("seconds.") and None not in (real, ours):
        if abs(real - ours) > TOLERANCE:
            yield path, real, ours
    elif real != ours:
        yield path, real, ours


def _entries(status):
    return [entry for key in STATUS_LISTS for entry in status.get(key, [])]


def _seconds(measure, pod, events):
    """From the first start to readiness or to a kill, or from the deletion to the end of each container."""
    first = {}
    for event in sorted(events, key=lambda event: event["firstTimestamp"]):
        first.setdefault(event["reason"], event["firstTimestamp"])
    match measure:
        case "ready":
            (ready,) = [condition for condition in pod["status"]["conditions"] if condition["type"] == "Ready"]
            return {"ready": _between(first["Started"], ready["lastTransitionTime"])}
        case "killed":
            return {"killed": _between(first["Started"], first["Killing"])}
        case "stopped":
            ends = {entry["name"]: entry["state"].get("terminated") for entry in _entries(pod["status"])}
            return {name: _between(first["Killing"], end["finishedAt"]) for name, end in ends.items() if end}
    return {}


def _between(earlier, later):
    return (datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds()
