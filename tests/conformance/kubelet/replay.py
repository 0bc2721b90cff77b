"""Plays a case on the harness."""

import gzip
import json
import math

import pytest
from kubernetes import client

from harness import Cluster, make
from tests.conformance.kubelet.answers import FOR_EVER, LOOK_AT, NODE, STEP_AT, answer_of, differences, node_answer


def load(path):
    with gzip.open(path, "rt") as file:
        return [json.loads(line) for line in file]


def disagreements(case):
    """A line for each place where the harness differs from the recording."""
    found = differences(case["answer"], play(case))
    return [f"{place}: real {json.dumps(real)}, ours {json.dumps(ours)}" for place, real, ours in found]


def play(case):
    with Cluster(admission={"-ServiceAccount"}) as cluster:  # As the recording was made.
        cluster.apply(make.node(NODE))
        for image, script in case["images"].items():
            options = {key: math.inf if value == FOR_EVER else value for key, value in script.items()}
            del options["stop_code"]  # The harness works that out from the container's role.
            cluster.image(image, **options)
        for obj in case["objects"]:
            cluster.apply(obj)
        cluster.advance(STEP_AT)
        _take_step(cluster, case)
        cluster.advance(LOOK_AT - STEP_AT)
        events = [event.to_dict() for event in cluster.list("Event")]
        if not case["objects"]:
            return node_answer(cluster.get("Node", NODE).to_dict(), events)
        return answer_of(case, cluster.get("Pod", case["name"]).to_dict(), events)


def _take_step(cluster, case):
    match case["step"]:
        case "delete":
            cluster.delete("Pod", case["name"])
        case "cordon":
            cluster.node(NODE).cordon()
        case "restart":
            cluster.node(NODE).restart_agent()
        case {"subresource": subresource, "patch": patch}:
            send = getattr(client.CoreV1Api(cluster.client()), f"patch_namespaced_pod_{subresource}", None)
            if send is None:
                pytest.skip(f"this version of the official client can't patch a pod's {subresource}")
            send(case["name"], "default", patch)
