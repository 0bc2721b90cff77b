"""A container runtime that follows scripts in wall time. Only `exec` probes reach it."""

import fnmatch
import itertools
import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Script:
    """What the containers of an image do, in wall seconds. Most names are those of `cluster.image`."""

    runs_for: float = math.inf
    exit_code: int = 0
    oom: bool = False
    ready_after: float = 0
    hangs_after: float = math.inf
    stops_in: float = 0
    pull_error: str = ""
    start_error: str = ""
    logs: tuple[str, ...] = ()
    stop_code: int = 143
    """What it exits with when told to stop."""


@dataclass
class Container:
    """One run. Times are nanoseconds since 1970."""

    id: str
    sandbox: str
    config: Json
    log: Path
    script: Script
    created: int = field(default_factory=time.time_ns)
    started: int = 0
    finished: int = 0
    exit_code: int = 0
    reason: str = ""

    def finish(self, exit_code: int, reason: str = "") -> None:
        if not self.finished:
            self.finished, self.exit_code = time.time_ns(), exit_code
            self.reason = reason or ("Error" if exit_code else "Completed")

    @property
    def age(self) -> float:
        return (time.time_ns() - self.started) / 1e9

    @property
    def state(self) -> str:
        if self.started and self.age >= self.script.runs_for:
            self.finish(*((137, "OOMKilled") if self.script.oom else (self.script.exit_code,)))
        return "CONTAINER_EXITED" if self.finished else "CONTAINER_RUNNING" if self.started else "CONTAINER_CREATED"

    def summary(self) -> Json:
        kept = {key: self.config[key] for key in ("metadata", "image", "labels", "annotations") if key in self.config}
        reference = self.config["image"]["image"]
        return {**kept, "id": self.id, "state": self.state, "created_at": self.created, "image_ref": reference}


class Runtime:
    """The calls of the Container Runtime Interface that a kubelet needs. Any other gets an empty answer."""

    def __init__(self) -> None:
        self.images: dict[str, Script] = {}
        """Scripts by glob. The last match wins."""
        self.containers: dict[str, Container] = {}
        self.sandboxes: dict[str, Json] = {}
        self._pulled: set[str] = set()
        self._numbers = itertools.count(1)

    def script(self, image: str) -> Script:
        return next(
            (script for glob, script in reversed(self.images.items()) if fnmatch.fnmatch(image, glob)), Script()
        )

    def version(self, _: Json) -> Json:
        return {"version": "0.1.0", "runtime_name": "scripted", "runtime_version": "1.0.0", "runtime_api_version": "v1"}

    def status(self, _: Json) -> Json:
        return {"status": {"conditions": [{"type": kind, "status": True} for kind in ("RuntimeReady", "NetworkReady")]}}

    def runtime_config(self, _: Json) -> Json:
        return {"linux": {"cgroup_driver": "CGROUPFS"}}

    def image_fs_info(self, _: Json) -> Json:
        usage = {
            "timestamp": time.time_ns(),
            "fs_id": {"mountpoint": "/"},
            "used_bytes": {"value": 1},
            "inodes_used": {"value": 1},
        }
        return {"image_filesystems": [usage], "container_filesystems": [usage]}

    def pull_image(self, request: Json) -> Json:
        image = request["image"]["image"]
        if error := self.script(image).pull_error:
            raise RuntimeError(error)
        self._pulled.add(image)
        return {"image_ref": image}

    def image_status(self, request: Json) -> Json:
        image = request["image"]["image"]
        return (
            {"image": {"id": image, "repo_tags": [image], "size": 1, "uid": {"value": 1000}}}
            if image in self._pulled
            else {}
        )

    def run_pod_sandbox(self, request: Json) -> Json:
        number, config = next(self._numbers), request["config"]
        kept = {key: config[key] for key in ("metadata", "labels", "annotations") if key in config}
        options = config["linux"]["security_context"].get("namespace_options", {})
        identity = f"{number:064x}"
        self.sandboxes[identity] = {
            **kept,
            "id": identity,
            "state": "SANDBOX_READY",
            "created_at": time.time_ns(),
            "network": {"ip": f"10.244.{number // 250}.{number % 250 + 1}"},
            "linux": {"namespaces": {"options": options}},
        }
        return {"pod_sandbox_id": identity}

    def stop_pod_sandbox(self, request: Json) -> None:
        if sandbox := self.sandboxes.get(request["pod_sandbox_id"]):
            sandbox.update(state="SANDBOX_NOTREADY", network={})
            for container in list(self.containers.values()):
                if container.sandbox == sandbox["id"]:
                    container.finish(137)

    def remove_pod_sandbox(self, request: Json) -> None:
        self.sandboxes.pop(request["pod_sandbox_id"], None)

    def pod_sandbox_status(self, request: Json) -> Json:
        return {"status": self.sandboxes[request["pod_sandbox_id"]]}

    def list_pod_sandbox(self, request: Json) -> Json:
        return {"items": _matching(list(self.sandboxes.values()), request, "SANDBOX_READY")}

    def create_container(self, request: Json) -> Json:
        config, identity = request["config"], f"{next(self._numbers):064x}"
        log = Path(request["sandbox_config"]["log_directory"], config["log_path"])
        script = self.script(config["image"]["image"])
        self.containers[identity] = Container(identity, request["pod_sandbox_id"], config, log, script)
        return {"container_id": identity}

    def start_container(self, request: Json) -> None:
        container = self.containers[request["container_id"]]
        if container.script.start_error:
            container.finish(128, "StartError")
            raise RuntimeError(container.script.start_error)
        now = time.strftime("%Y-%m-%dT%H:%M:%S.000000000Z", time.gmtime())
        container.log.write_text("".join(f"{now} stdout F {line}\n" for line in container.script.logs))
        container.started = time.time_ns()

    def stop_container(self, request: Json) -> None:
        container, grace = self.containers.get(request["container_id"]), int(request.get("timeout", 0))
        if container and container.state != "CONTAINER_EXITED":
            time.sleep(min(container.script.stops_in, grace))
            container.finish(137 if container.script.stops_in > grace else container.script.stop_code)

    def remove_container(self, request: Json) -> None:
        self.containers.pop(request["container_id"], None)

    def list_containers(self, request: Json) -> Json:
        rows = [{**each.summary(), "pod_sandbox_id": each.sandbox} for each in list(self.containers.values())]
        return {"containers": _matching(rows, request, "CONTAINER_CREATED")}

    def container_status(self, request: Json) -> Json:
        each = self.containers[request["container_id"]]
        return {
            "status": {
                **each.summary(),
                "started_at": each.started,
                "finished_at": each.finished,
                "exit_code": each.exit_code,
                "reason": each.reason,
                "log_path": str(each.log),
                "mounts": each.config.get("mounts", []),
                "message": each.script.start_error,
                "resources": {"linux": each.config["linux"].get("resources", {})},
            }
        }

    def update_container_resources(self, request: Json) -> None:
        self.containers[request["container_id"]].config["linux"]["resources"] = request["linux"]

    def exec_sync(self, request: Json) -> Json:
        each = self.containers[request["container_id"]]
        return {"exit_code": 0 if each.script.ready_after <= each.age < each.script.hangs_after else 1}


def _matching(rows: list[Json], request: Json, default_state: str) -> list[Json]:
    wanted = request.get("filter", {})
    exact = {key: wanted[key] for key in ("id", "pod_sandbox_id") if key in wanted}
    if "state" in wanted:
        exact["state"] = wanted["state"].get("state", default_state)
    labels = wanted.get("label_selector", {})
    return [row for row in rows if exact.items() <= row.items() and labels.items() <= row.get("labels", {}).items()]
