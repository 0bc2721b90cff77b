"""`PodState`: how far a pod has come on its node. Its worker changes this, and its status is made from it."""

from __future__ import annotations

from typing import NamedTuple

from harness.agent.moments import NEVER
from harness.agent.pods.container import Container, Role, containers_of
from harness.model.frozen import Json


class PodFailure(NamedTuple):
    """Why a node has rejected, evicted or otherwise failed a pod, or has not resized it."""

    reason: str
    message: str


class PodState:
    """Plain data, which a fork can copy."""

    def __init__(self, spec: Json) -> None:
        self.containers = containers_of(spec)
        self.initialized_count = 0  # How many of the init containers and sidecars are out of the way.
        self.was_initialized = self.containers[0].role is Role.MAIN
        self.failure: PodFailure | None = None
        self.final_phase = ""
        self.kill_at = NEVER  # When the grace period ends, once the pod is ending.
        self.keeps_status = False  # An adopted pod does, until something happens to it.
        self.is_rejected = False
        self.is_reported = False  # Its last status has been written.
        self.pending_resize: PodFailure | None = None  # Why the node has not allocated what the pod asks for.
        self.is_resizing = False  # It has, and the containers have yet to get it.

    @property
    def main_containers(self) -> list[Container]:
        return [container for container in self.containers if container.role is Role.MAIN]

    @property
    def init_containers(self) -> list[Container]:
        """Sidecars included."""
        return [container for container in self.containers if container.is_init]
