"""`Container`: the state of one container of a pod over all its runs, and its entry in the pod's status."""

from enum import Enum
from functools import lru_cache
from hashlib import sha256

from harness.agent.moments import NEVER, Moment
from harness.agent.runtime.interface import Exit
from harness.agent.runtime.run import Run
from harness.model.frozen import EMPTY, FrozenDict, Json
from harness.model.resources import is_sidecar


class Role(Enum):
    """The part that a container has in its pod."""

    INIT = "init"
    SIDECAR = "sidecar"
    MAIN = "main"


class Container:
    """One container of a pod, with its last two runs and its backoffs."""

    __slots__ = (
        "crashes",
        "created_at",
        "field_path",
        "index",
        "kept_status",
        "must_run",
        "name",
        "not_before",
        "previous",
        "pull_failures",
        "restart_count",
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
        field = "containers" if role is Role.MAIN else "initContainers"
        self.field_path = f"spec.{field}{{{self.name}}}"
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
        self.kept_status: Json | None = None  # What an adopted container came with, until something happens to it.

    @property
    def running(self) -> Run | None:
        return None if self.run is None or self.run.exit is not None else self.run

    @property
    def exit_code(self) -> int | None:
        return None if self.run is None or self.run.exit is None else self.run.exit.code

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
        self._forget_backoff()
        self.created_at = None
        self.pull_failures = 0
        if self.running:
            self.must_run = True
        if self.waiting is not None:
            self.waiting = "ContainerCreating", ""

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
        return self.run is not None and self.run.is_ready(now)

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
            "started": run is not None and run.has_started(now),
        }
        return FrozenDict(status) if run is None else FrozenDict(status, containerID=run.id)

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
    return containers


@lru_cache(maxsize=1024)
def _image_id(image: str) -> str:
    if "@" in image:
        return image
    repository = image.rpartition(":")[0] if ":" in image.rpartition("/")[2] else image
    return f"{repository}@sha256:{sha256(image.encode()).hexdigest()}"
