"""`Container`: the state of one container of a pod over all its runs, and its entry in the pod's status."""

from enum import Enum
from functools import lru_cache
from hashlib import sha256

from harness.agent.moments import NEVER, Moment
from harness.agent.process import Process
from harness.model.frozen import EMPTY, FrozenDict, Json
from harness.model.resources import is_sidecar


class Role(Enum):
    INIT = "init"
    SIDECAR = "sidecar"
    MAIN = "main"


class Container:
    __slots__ = (
        "crashes",
        "created_at",
        "kept_status",
        "must_run",
        "name",
        "not_before",
        "previous",
        "process",
        "pull_failures",
        "restart_count",
        "role",
        "spec",
        "stop_failures",
        "waiting",
    )

    def __init__(self, spec: Json, role: Role) -> None:
        self.spec = spec
        self.name: str = spec["name"]
        self.role = role
        self.process: Process | None = None  # The current run, or else the last.
        self.previous: Process | None = None
        self.restart_count = 0
        self.waiting: tuple[str, str] | None = None  # A reason and a message.
        self.not_before: Moment = 0  # When the next attempt to start or stop it may be made.
        self.created_at: Moment | None = None  # When the start that is under way will be complete.
        self.crashes = self.pull_failures = self.stop_failures = 0  # Each in a row.
        self.must_run = True  # Whatever the restart policy says.
        self.kept_status: Json | None = None  # What an adopted container came with, until something happens to it.

    @property
    def running(self) -> Process | None:
        return None if self.process is None or self.process.has_exited else self.process

    @property
    def exit_code(self) -> int | None:
        return self.process.exit_code if self.process is not None and self.process.has_exited else None

    @property
    def field_path(self) -> str:
        return f"spec.{'containers' if self.role is Role.MAIN else 'initContainers'}{{{self.name}}}"

    def wants_to_start(self, restart_policy: str) -> bool:
        if self.running:
            return False
        if self.must_run or self.role is Role.SIDECAR:
            return True
        if self.exit_code == 0:
            return restart_policy == "Always" and self.role is Role.MAIN
        return restart_policy != "Never"

    def replace(self) -> None:
        """Its image has changed: the new one starts at once, whatever became of the old."""
        self.kept_status = self.created_at = None
        self.not_before = self.crashes = self.pull_failures = 0
        self.must_run |= self.running is not None
        if self.waiting is not None:
            self.waiting = "ContainerCreating", ""

    def is_ready(self, now: Moment) -> bool:
        if self.role is Role.INIT:
            return self.exit_code == 0
        return self.process is not None and self.process.is_ready(now)

    def next_change(self, now: Moment) -> Moment:
        attempt = self.not_before if self.not_before > now else NEVER
        return min(attempt, process.next_change(now)) if (process := self.running) else attempt

    def status(self, now: Moment, default_wait: str) -> Json:
        if self.kept_status is not None:
            return self.kept_status
        process = self.process
        # One that exited only to be replaced must not show as terminated: some policies allow no way back from that.
        is_replaced = self.must_run and self.role is Role.MAIN and not self.running
        if process is None or self.waiting is not None or is_replaced:
            reason, message = self.waiting or (default_wait, "")
            details = FrozenDict(reason=reason, message=message) if message else FrozenDict(reason=reason)
            state, last = FrozenDict(waiting=details), process
        else:
            state, last = process.state(), self.previous
        image = (process or self).spec.get("image", "")
        status = {
            "name": self.name,
            "state": state,
            "lastState": EMPTY if last is None else last.state(),
            "ready": self.is_ready(now),
            "restartCount": self.restart_count,
            "image": image,
            "imageID": "" if process is None else _image_id(image),
            "started": process is not None and process.has_started(now),
        }
        return FrozenDict(status) if process is None else FrozenDict(status, containerID=process.id)


def containers_of(pod_spec: Json) -> list[Container]:
    """In the order in which they start."""
    first = [
        Container(it, Role.SIDECAR if is_sidecar(it) else Role.INIT) for it in pod_spec.get("initContainers") or ()
    ]
    return first + [Container(spec, Role.MAIN) for spec in pod_spec["containers"]]


@lru_cache(maxsize=1024)
def _image_id(image: str) -> str:
    if "@" in image:
        return image
    repository = image.rpartition(":")[0] if ":" in image.rpartition("/")[2] else image
    return f"{repository}@sha256:{sha256(image.encode()).hexdigest()}"
