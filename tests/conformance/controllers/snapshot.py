"""A namespace's objects in a form to compare: whole, but without what chance or the wall clock decides."""

import json
import re

PATHS = {
    "Namespace": "/api/v1/namespaces",
    "Node": "/api/v1/nodes",
    "PersistentVolume": "/api/v1/persistentvolumes",
    "StorageClass": "/apis/storage.k8s.io/v1/storageclasses",
    "CustomResourceDefinition": "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
    "Pod": "/api/v1/{}pods",
    "ConfigMap": "/api/v1/{}configmaps",
    "ServiceAccount": "/api/v1/{}serviceaccounts",
    "Service": "/api/v1/{}services",
    "Endpoints": "/api/v1/{}endpoints",
    "PersistentVolumeClaim": "/api/v1/{}persistentvolumeclaims",
    "ResourceQuota": "/api/v1/{}resourcequotas",
    "ReplicationController": "/api/v1/{}replicationcontrollers",
    "Deployment": "/apis/apps/v1/{}deployments",
    "ReplicaSet": "/apis/apps/v1/{}replicasets",
    "StatefulSet": "/apis/apps/v1/{}statefulsets",
    "DaemonSet": "/apis/apps/v1/{}daemonsets",
    "ControllerRevision": "/apis/apps/v1/{}controllerrevisions",
    "Job": "/apis/batch/v1/{}jobs",
    "CronJob": "/apis/batch/v1/{}cronjobs",
    "PodDisruptionBudget": "/apis/policy/v1/{}poddisruptionbudgets",
    "EndpointSlice": "/apis/discovery.k8s.io/v1/{}endpointslices",
    "Widget": "/apis/example.com/v1/{}widgets",
}
"""The kinds that take part, with their REST paths. A namespaced one has a gap for `namespaces/NAME/`."""

_DROPPED = ("uid", "resourceVersion", "managedFields", "endpoints.kubernetes.io/last-change-trigger-time")
_UNORDERED = ("conditions", "subsets", "addresses", "notReadyAddresses", "endpoints", "active")
_HASH_LABELS = ("pod-template-hash", "controller-revision-hash", "controller.kubernetes.io/hash")
_CHANCE = {
    r'(?<!lastScheduleTime": ")(?<!scheduled-timestamp": ")\d{4}-\d\d-\d\dT[\d:]+Z': "<time>",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "<uid>",
    r"\b10\.\d+\.\d+\.\d+": "<ip>",
    r"\bnode-\d\b": "<node>",
    r"-[bcdfghjklmnpqrstvwxz2456789]{5}\b": "-<random>",
}


def snapshot(objects, namespace):
    """From all objects of the cluster, by kind."""
    own = [obj for kind in PATHS for obj in objects[kind] if _belongs(obj, namespace)]
    text = json.dumps([_without_races(json.loads(json.dumps(obj))) for obj in own])
    for digest, image in _hashes(own).items():
        text = text.replace(digest, f"<hash of {image}>")
    for pattern, stand_in in _CHANCE.items():
        text = re.sub(pattern, stand_in, text)
    return sorted(map(_tidy, json.loads(text)), key=lambda obj: (obj["kind"], obj["metadata"]["name"], _as_text(obj)))


def reported(events):
    """What the controllers' Events were about, and why. How often, and with which numbers, depends on races."""
    topics = {
        f"{event['involvedObject']['kind']} {event['type']} {event['reason']}"
        for event in events
        if event.get("source", {}).get("component", "").endswith(("controller", "controllermanager"))
    }
    return sorted(topics)


def _belongs(obj, namespace):
    metadata = obj["metadata"]
    if obj["kind"] == "PersistentVolume":
        return obj["spec"].get("storageClassName") == namespace
    return namespace == (metadata["name"] if obj["kind"] == "Namespace" else metadata.get("namespace"))


def _hashes(objects):
    found = {}
    for obj in objects:
        spec = obj.get("data", obj).get("spec", {})
        labels = obj["metadata"].get("labels", {})
        for digest in (labels[key] for key in _HASH_LABELS if key in labels and "template" in spec):
            found[digest] = spec["template"]["spec"]["containers"][0]["image"]
    return found


def _without_races(obj):
    metadata = obj["metadata"]
    if obj["kind"] in ("ReplicaSet", "EndpointSlice"):  # How many steps it took to get here.
        generation = metadata.pop("generation")
        if "status" in obj:
            obj["status"]["observedGeneration"] = obj["status"].get("observedGeneration") == generation
    elif obj["kind"] == "Pod":  # The scheduler and the stand-in write the rest.
        disruptions = [each for each in obj["status"].get("conditions", ()) if each["type"] == "DisruptionTarget"]
        obj["status"] = {"phase": obj["status"]["phase"], "as": obj["status"].get("message"), "conditions": disruptions}
    elif metadata["name"] == "kube-root-ca.crt":
        obj["data"], metadata["annotations"] = list(obj["data"]), list(metadata["annotations"])
    return obj


def _tidy(value, key=""):
    if isinstance(value, dict):
        return {
            name: _tidy(item, name) for name, item in value.items() if name not in _DROPPED and not _is_void(name, item)
        }
    if isinstance(value, list):
        items = [_tidy(item) for item in value]
        return sorted(items, key=_as_text) if key in _UNORDERED else items
    return value


def _is_void(name, value):
    return value in (None, []) or (name == "annotations" and set(value) <= set(_DROPPED))


def _as_text(value):
    return json.dumps(value, sort_keys=True)
