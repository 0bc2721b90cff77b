"""What a pod asks of a node, before interpolation."""

from __future__ import annotations

import json
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

from harness.model.frozen import EMPTY

COMMANDS = ("start", "stop", "restart", "reload", "try-restart", "reload-or-restart", "reload-or-try-restart")
DEFAULT_TARGET = "multi-user.target"


class UnitSpec(NamedTuple):
    """A systemd unit, with the commands that accompany its creation, update and removal."""

    name: str
    source: str = ""
    create: str = "start"
    update: str = "restart"
    destroy: str = "stop"
    permanent: bool = False


class BlobSpec(NamedTuple):
    """A plain file, whose `name` is its path. With `leave` it outlasts its pod."""

    name: str
    source: str = ""
    permissions: int = 0o644
    leave: bool = False


class Provider(NamedTuple):
    """A source of values, such as a range of ports, that pods may ask for."""

    kind: str
    name: str
    config: Mapping[str, Any] = EMPTY


class Resource(NamedTuple):
    """A request for one value from `provider`, which is written `<pod>.<provider name>`."""

    provider: str
    name: str
    config: Mapping[str, Any] = EMPTY


class Manifest(NamedTuple):
    """One pod. The blocks of each type are sorted by name."""

    name: str
    namespace: str = "private"
    runtime: bool = True
    target: str = DEFAULT_TARGET
    constraint: Mapping[str, str] = EMPTY
    units: tuple[UnitSpec, ...] = ()
    blobs: tuple[BlobSpec, ...] = ()
    providers: tuple[Provider, ...] = ()
    resources: tuple[Resource, ...] = ()

    @property
    def name_variables(self) -> dict[str, str]:
        """All that the names of units and blobs may quote."""
        return {"pod.name": self.name, "pod.namespace": self.namespace}


def mark(value: object) -> int:
    """A 64-bit hash of a JSON value that is the same in every process."""
    text = json.dumps(value, sort_keys=True)
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())
