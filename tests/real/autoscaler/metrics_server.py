"""The three metrics APIs, in front of a real API server, to which every other request is passed on.

The controller manager is pointed here, on loopback. So no APIService is needed, and nothing dials a Service.
"""

import json
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from harness.core.clock import format_time
from harness.model.quantity import milli

VERSIONS = {"metrics.k8s.io": "v1beta1", "custom.metrics.k8s.io": "v1beta2", "external.metrics.k8s.io": "v1beta1"}


@dataclass
class Load:
    """What one namespace's story has scripted."""

    usage: list = field(default_factory=list)
    demand: dict = field(default_factory=dict)
    metrics: dict = field(default_factory=dict)
    last_asked: float = 0


class MetricsServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, kube):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.kube = kube
        self.loads = defaultdict(Load)

    def answer(self, group, namespace, rest):
        """The kind and the items of a list of metrics. There are no items for a metric that nobody has set."""
        load = self.loads[namespace]
        load.last_asked = time.monotonic()
        now = format_time(datetime.now(UTC))
        if group == "metrics.k8s.io":
            return "PodMetricsList", _pod_metrics(load, self._running_pods(namespace), now)
        name = rest[-1]
        if name not in load.metrics:
            return None, None
        sample = {"timestamp": now, "value": load.metrics[name]}
        if group == "external.metrics.k8s.io":
            return "ExternalMetricValueList", [{"metricName": name, **sample}]
        names = [pod["metadata"]["name"] for pod in self._running_pods(namespace)] if rest[0] == "pods" else [rest[1]]
        items = [{"describedObject": {"name": each}, "metric": {"name": name}, **sample} for each in names]
        return "MetricValueList", items

    def _running_pods(self, namespace):
        pods = self.kube.request("GET", f"/api/v1/namespaces/{namespace}/pods")[1]["items"]
        return [
            pod for pod in pods if any("running" in it["state"] for it in pod["status"].get("containerStatuses", ()))
        ]


def _pod_metrics(load, pods, now):
    if not load.usage and not load.demand:
        return []
    ready = [pod for pod in pods if pod["status"]["conditions"][0]["status"] == "True"]
    items = []
    for pod in pods:
        containers = []
        for container in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]:
            used = dict(container["resources"].get("requests", {}))
            used |= next((it for glob, it in reversed(load.usage) if fnmatchcase(container["image"], glob)), {})
            for name, total in load.demand.items():  # The pods of such stories have one container.
                unit = 1 if name == "cpu" else 1000
                used[name] = f"{milli(total) // unit // len(ready) * unit}m" if pod in ready else "0"
            containers.append({"name": container["name"], "usage": used})
        metadata = {key: pod["metadata"][key] for key in ("name", "namespace", "labels")}
        items.append({"metadata": metadata, "timestamp": now, "window": "15s", "containers": containers})
    return items


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = urlsplit(self.path).path.strip("/").split("/")
        if parts == ["apis"]:
            groups = self.server.kube.request("GET", "/apis")[1]
            for name, version in VERSIONS.items():
                entry = {"groupVersion": f"{name}/{version}", "version": version}
                groups["groups"].append({"name": name, "versions": [entry], "preferredVersion": entry})
            return self._send(200, groups)
        if len(parts) < 3 or parts[1] not in VERSIONS:
            return self._pass_on()
        api_version = "/".join(parts[1:3])
        if len(parts) == 3:
            resource = {"name": "pods", "kind": "PodMetrics", "namespaced": True, "verbs": ["get", "list"]}
            return self._send(200, {"kind": "APIResourceList", "groupVersion": api_version, "resources": [resource]})
        kind, items = self.server.answer(parts[1], parts[4], parts[5:])
        if kind is None:
            refusal = {"status": "Failure", "code": 404, "message": f"the server could not find the metric {parts[-1]}"}
            return self._send(404, {"kind": "Status", "apiVersion": "v1", **refusal})
        return self._send(200, {"kind": kind, "apiVersion": api_version, "metadata": {}, "items": items})

    def _pass_on(self):
        kube = self.server.kube
        headers = {name: self.headers[name] for name in ("Accept", "Content-Type") if name in self.headers}
        if urlsplit(self.path).path == "/api":
            headers["Accept"] = "application/json"  # The old form of discovery, as for /apis.
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        connection = kube.connect()
        with suppress(OSError, HTTPException):  # A watch ends when either side stops.
            connection.request(self.command, self.path, body, {**headers, "Authorization": f"Bearer {kube.token}"})
            response = connection.getresponse()
            self.send_response(response.status)
            self.send_header("Content-Type", response.getheader("Content-Type", ""))
            self.end_headers()
            while chunk := response.read1():
                self.wfile.write(chunk)
        connection.close()

    do_POST = do_PUT = do_PATCH = do_DELETE = _pass_on  # noqa: N815

    def _send(self, code, document):
        self.send_response(code)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass
