"""`Container`: the state of one container of a pod over all its runs, and its entry in the pod's status."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from hashlib import sha256

from harness.agent.moments import NEVER, SECOND, Moment
from harness.agent.runtime.interface import Exit
from harness.agent.runtime.run import Run
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, derived, dig
from harness.model.resources import is_sidecar

STATUS_LISTS = ("initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses")


class Role(StrEnum):
    """The part that a container has in its pod."""

    INIT = "init"
    SIDECAR = "sidecar"
    MAIN = "main"
    EPHEMERAL = "ephemeral"

    @property
    def field(self) -> str:
        """The list of the pod's spec that has such containers."""
        return _FIELDS[self]


_FIELDS = {
    Role.INIT: "initContainers",
    Role.SIDECAR: "initContainers",
    Role.MAIN: "containers",
    Role.EPHEMERAL: "ephemeralContainers",
}


class Container:
    """One container of a pod, with its last two runs and its backoffs."""

    __slots__ = (
        "crashes",
        "created_at",
        "field_path",
        "index",
        "is_init",
        "kept_status",
        "must_run",
        "name",
        "not_before",
        "previous",
        "pull_failures",
        "restart_count",
        "restart_reason",
        "role",
        "run",
        "spec",
        "stop_failures",
        "waiting",
    )

    def __init__(self, spec: Json, role: Role, index: int) -> None:
        self.spec = spec
        self.name: str = spec["name"]
        self.role = role
        self.index = index  # Its place among all the containers of its pod.
        self.field_path = f"spec.{role.field}{{{self.name}}}"
        self.is_init = role in (Role.INIT, Role.SIDECAR)
        self.run: Run | None = None  # The current one, or else the last.
        self.previous: Run | None = None
        self.restart_count = 0
        self.waiting: tuple[str, str] | None = None  # A reason and a message.
        self.not_before: Moment = 0  # When the next attempt to start or stop it may be made.
        self.created_at: Moment | None = None  # When the start that is under way will be complete.
        self.crashes = 0  # These three count failures in a row.
        self.pull_failures = 0
        self.stop_failures = 0
        self.must_run = True  # Whatever the restart policy says.
        self.restart_reason = ""  # Why it must, if it is running already.
        self.kept_status: Json | None = None  # What an adopted container came with, until something happens to it.

    @property
    def running(self) -> Run | None:
        return None if self.run is None or self.run.exit is not None else self.run

    @property
    def exit_code(self) -> int | None:
        return None if self.run is None or self.run.exit is None else self.run.exit.code

    @property
    def resources(self) -> Json:
        """What the node has allocated to it."""
        return self.spec.get("resources") or EMPTY

    def hook_sleep(self, hook: str) -> float:
        """How long a lifecycle hook takes, in microseconds."""
        if "lifecycle" not in self.spec:
            return 0
        return (dig(self.spec, ("lifecycle", hook, "sleep", "seconds")) or 0) * SECOND

    def wants_to_start(self, restart_policy: str) -> bool:
        if self.running:
            return False
        if self.must_run or self.role is Role.SIDECAR:
            return True
        if self.role is Role.EPHEMERAL:
            return False
        if self.exit_code == 0:
            return restart_policy == "Always" and self.role is Role.MAIN
        return restart_policy != "Never"

    def replace(self) -> None:
        """Its image has changed: the new one starts at once, whatever became of the old."""
        self._forget_backoff()
        self.created_at = None
        self.pull_failures = 0
        if self.running:
            self.restart(f"Container {self.name} definition changed, will be restarted")
        if self.waiting is not None:
            self.waiting = "ContainerCreating", ""

    def restart(self, reason: str) -> None:
        """Have it stopped and started again, whatever the restart policy says."""
        self.must_run = True
        self.restart_reason = reason

    def lose_process(self, now: Moment) -> None:
        """The node has rebooted. An init container must then do its work again."""
        if run := self.running:
            run.catch_up(now)
            run.process.kill(Exit(now, 255, "Unknown"))
            run.exit = run.process.exit
        if self.role is Role.INIT and self.exit_code == 0:
            self.must_run = True
        self.waiting = None
        self._forget_backoff()

    def is_ready(self, now: Moment) -> bool:
        if self.role is Role.INIT:
            return self.exit_code == 0
        return self.role is not Role.EPHEMERAL and self.run is not None and self.run.is_ready(now)

    def next_change(self, now: Moment) -> Moment:
        attempt = self.not_before if self.not_before > now else NEVER
        run = self.running
        return attempt if run is None else min(attempt, run.next_change(now))

    def status(self, now: Moment, default_wait: str) -> Json:
        """Its entry in the pod's status."""
        if self.kept_status is not None:
            return self.kept_status
        run = self.run
        # One that exited only to be replaced must not show as terminated: some policies allow no way back from that.
        is_replaced = self.must_run and self.role is Role.MAIN and not self.running
        if run is None or self.waiting is not None or is_replaced:
            reason, message = self.waiting or (default_wait, "")
            details = FrozenDict(reason=reason, message=message) if message else FrozenDict(reason=reason)
            state = FrozenDict(waiting=details)
            last = run
        else:
            state = run.state()
            last = self.previous
        image = (run or self).spec.get("image", "")
        status = {
            "name": self.name,
            "state": state,
            "lastState": EMPTY if last is None else last.state(),
            "ready": self.is_ready(now),
            "restartCount": self.restart_count,
            "image": image,
            "imageID": "" if run is None else _image_id(image),
        }
        if self.role is not Role.EPHEMERAL:
            status["started"] = run is not None and run.has_started(now)
        if run is not None:
            status["containerID"] = run.id
            if requests := self.resources.get("requests"):
                status["allocatedResources"] = requests
            status["resources"] = (run if run.exit is None else self).spec.get("resources") or EMPTY
        if mounts := self.spec.get("volumeMounts"):
            status["volumeMounts"] = _mount_statuses(mounts)
        return FrozenDict(status)

    def _forget_backoff(self) -> None:
        self.kept_status = None
        self.not_before = 0
        self.crashes = 0


def containers_of(pod_spec: Json) -> list[Container]:
    """A pod's containers, in the order in which they start."""
    containers: list[Container] = []
    for spec in pod_spec.get("initContainers") or ():
        containers.append(Container(spec, Role.SIDECAR if is_sidecar(spec) else Role.INIT, len(containers)))
    for spec in pod_spec["containers"]:
        containers.append(Container(spec, Role.MAIN, len(containers)))
    for spec in pod_spec.get("ephemeralContainers") or ():
        containers.append(Container(spec, Role.EPHEMERAL, len(containers)))
    return containers


@derived
def _mount_statuses(mounts: Sequence[Json]) -> FrozenList:
    statuses = []
    for mount in mounts:
        status = {"name": mount["name"], "mountPath": mount["mountPath"]}
        if mount.get("readOnly"):
            status["readOnly"] = True
            status["recursiveReadOnly"] = (
                "Disabled" if mount.get("recursiveReadOnly", "Disabled") == "Disabled" else "Enabled"
            )
        statuses.append(FrozenDict(status))
    return FrozenList(statuses)


@lru_cache(maxsize=1024)
def _image_id(image: str) -> str:
    if "@" in image:
        return image
    repository = image.rpartition(":")[0] if ":" in image.rpartition("/")[2] else image
    return f"{repository}@sha256:{sha256(image.encode()).hexdigest()}"
