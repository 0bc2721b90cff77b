"""What a user tells the engine in a cluster: annotations on pods and nodes, and the ConfigMap of its settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Annotated, NoReturn, TypeVar

from harness.core.clock import seconds
from harness.model.decoding import FieldError, Parsed, decode
from harness.model.frozen import EMPTY, Json
from harness.model.objects import Object
from harness.model.quantity import milli
from harness.offers.config import Config
from harness.offers.ports import HIGHEST_PORT, PortRange, parse_ranges
from harness.offers.tasks import TaskType

T = TypeVar("T")

CONFIG_MAP = ("kube-system", "offers")
PREFIX = "offers.kube-harness.io/"


def _choose(choices: Mapping[str, T], text: str) -> T:
    if text not in choices:
        raise ValueError(f"must be one of {', '.join(choices)}")
    return choices[text]


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) <= HIGHEST_PORT):
        raise ValueError(f"must be a whole number from 0 to {HIGHEST_PORT}")
    return int(text)


def _cpu(text: str) -> int:
    if milli(text) < 0:
        raise ValueError("must not be negative")
    return milli(text)


_Flag = Annotated[bool, Parsed(partial(_choose, {"true": True, "false": False}))]
_Type = Annotated[TaskType, Parsed(partial(_choose, {each.value: each for each in TaskType}))]
_Count = Annotated[int, Parsed(_count)]
_Seconds = Annotated[float, Parsed(seconds)]


@dataclass(frozen=True, slots=True)
class PodAnnotations:
    """The annotations of a pod, without their prefix."""

    type: _Type = TaskType.BATCH
    ports: _Count = 0
    revocable: _Flag = False
    spread: _Flag = False
    preferred_host: str = field(default="", metadata={"key": "preferred-host"})
    assigned_ports: str = field(default="", metadata={"key": "assigned-ports"})


@dataclass(frozen=True, slots=True)
class NodeAnnotations:
    """The annotations of a node, without their prefix."""

    port_ranges: Annotated[Sequence[PortRange], Parsed(parse_ranges)] = field(
        default=(), metadata={"key": "port-ranges"}
    )
    revocable_cpu: Annotated[int, Parsed(_cpu)] = field(default=0, metadata={"key": "revocable-cpu"})


@dataclass(frozen=True, slots=True)
class _ConfigMapData:
    """`None` leaves a setting at the default of `Config`."""

    host_reservation: _Flag | None = None
    scarce_gpus: _Flag | None = None
    task_dequeue_limit: _Count | None = None
    offer_dequeue_limit: _Count | None = None
    preferred_host_deadline: _Seconds | None = None
    lease_duration: _Seconds | None = None


def read_annotations(shape: type[T], obj: Object) -> T:
    """Raises `ValueError`."""
    own = {key.removeprefix(PREFIX): text for key, text in obj.annotations.items() if key.startswith(PREFIX)}
    return _read(shape, own, f"annotation {PREFIX}")


def config_of(config_map: Object) -> Config:
    """Raises `ValueError`."""
    data = asdict(_read(_ConfigMapData, config_map.get("data", EMPTY), "data."))
    return Config(**{name: value for name, value in data.items() if value is not None})


def _read(shape: type[T], entries: Json, prefix: str) -> T:
    def refuse(key: str, problem: str) -> NoReturn:
        raise ValueError(f"{prefix}{key} is unknown{problem.removeprefix('unknown field')}")

    try:
        return decode(shape, entries, on_unknown=refuse)
    except FieldError as error:
        raise ValueError(f"{prefix}{error}") from None
