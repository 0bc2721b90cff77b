"""`Container`: what code in a container finds around it, and `container()`, by which it asks."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from harness.model.objects import Object
from harness.programs.containers.mounts import Mounts
from harness.programs.containers.output import Output
from harness.programs.threads import Home, current_thread


@dataclass(slots=True)
class Container:
    """One run of a container, as its own code sees it."""

    name: str
    command: list[str]
    args: list[str]
    """Both as the pod gives them, with each `$(NAME)` filled in."""
    hostname: str
    address: str
    variables: Mapping[str, str]
    ports: dict[tuple[int, int], int]
    """Its pod's. For an address family and a port that was asked for, the port of this machine that stands for it."""
    mounts: Mounts
    output: Output
    find_pod: Callable[[], Object]
    report_ready: Callable[[bool], None]
    environ: dict[bytes, bytes] = field(init=False)
    """What is behind its `os.environ`."""

    def __post_init__(self) -> None:
        self.environ = {os.fsencode(name): os.fsencode(value) for name, value in self.variables.items()}

    @property
    def pod(self) -> Object:
        """Its pod as it is now, or as it last was. Reading it is no request."""
        return self.find_pod()

    @property
    def files(self) -> Mapping[str, str]:
        """The text of each file in its volumes, by its path in the container."""
        return self.mounts

    def set_ready(self, ready: bool) -> None:
        """Say what its readiness probe finds from now on."""
        if not isinstance(ready, bool):
            raise TypeError(f"set_ready takes True or False, got {ready!r}")
        self.report_ready(ready)

    def __repr__(self) -> str:
        return f'<Container "{self.name}" of {self.pod.namespace}/{self.pod.name}>'


running: dict[Home, Container] = {}
"""By the process of its program."""


def current_container() -> Container | None:
    """The container whose own code the calling thread is running. A reaction to its request is in none."""
    thread = current_thread()
    return None if thread is None else running.get(thread.process)


def container() -> Container:
    """The container in which the calling code runs."""
    found = current_container()
    if found is None:
        raise RuntimeError("harness.container() is for code that runs in a container: cluster.image(glob, runs=...)")
    return found
