"""The fields of a KubeSchedulerConfiguration as it is written, and the rules that they must keep."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from harness.model.decoding import FieldError, Percentage, Positive, first_repeat, require, unknown_field
from harness.model.frozen import Json
from harness.scheduler.config.configuration import MULTI_POINT, POINTS

API_VERSION = "kubescheduler.config.k8s.io/v1"
KIND = "KubeSchedulerConfiguration"


@dataclass(frozen=True)
class PluginEntry:
    """An item of `enabled`."""

    name: str = ""
    weight: Annotated[int, range(2**31)] = 0

    def __post_init__(self) -> None:
        require("name", self.name)


@dataclass(frozen=True)
class DisabledEntry:
    """An item of `disabled`, whose weight nothing reads."""

    name: str = ""
    weight: Any = None

    def __post_init__(self) -> None:
        require("name", self.name)


@dataclass(frozen=True)
class PointEntry:
    """What `plugins` says of one extension point."""

    enabled: tuple[PluginEntry, ...] = ()
    disabled: tuple[DisabledEntry, ...] = ()

    def __post_init__(self) -> None:
        if (index := first_repeat(entry.name for entry in self.enabled)) is not None:
            raise FieldError(f"enabled[{index}].name", f'"{self.enabled[index].name}" is enabled twice')


@dataclass(frozen=True)
class ArgsEntry:
    """An item of `pluginConfig`."""

    name: str = ""
    args: Json = field(default_factory=dict)

    def __post_init__(self) -> None:
        require("name", self.name)


@dataclass(frozen=True)
class ProfileEntry:
    """An item of `profiles`."""

    scheduler_name: str | None = None
    percentage_of_nodes_to_score: Percentage | None = None
    plugins: Mapping[str, PointEntry] = field(default_factory=dict)
    plugin_config: tuple[ArgsEntry, ...] = ()

    def __post_init__(self) -> None:
        known = (MULTI_POINT, *POINTS)
        for point in self.plugins:
            if point not in known:
                raise FieldError(f"plugins.{point}", unknown_field(point, known))
        if (index := first_repeat(entry.name for entry in self.plugin_config)) is not None:
            raise FieldError(f"pluginConfig[{index}].name", f'"{self.plugin_config[index].name}" is configured twice')

    @property
    def queue_sort(self) -> list[str]:
        return [entry.name for entry in self.plugins.get("queueSort", PointEntry()).enabled]


@dataclass(frozen=True)
class TypeMeta:
    """What says that a document is a scheduler's configuration."""

    kind: Literal["KubeSchedulerConfiguration"] = "KubeSchedulerConfiguration"
    api_version: Literal["kubescheduler.config.k8s.io/v1"] = "kubescheduler.config.k8s.io/v1"


@dataclass(frozen=True)
class KubeSchedulerConfiguration(TypeMeta):
    """The whole document."""

    profiles: tuple[ProfileEntry, ...] = ()
    extenders: tuple[Json, ...] = ()
    percentage_of_nodes_to_score: Percentage | None = None
    pod_initial_backoff_seconds: Positive = 1
    pod_max_backoff_seconds: int = 10

    # These are about the process, and change no decision.
    parallelism: Positive = 16
    leader_election: Json | None = None
    client_connection: Json | None = None
    enable_profiling: bool = False
    enable_contention_profiling: bool = False
    delay_cache_until_active: bool = False

    def __post_init__(self) -> None:
        if self.pod_max_backoff_seconds < self.pod_initial_backoff_seconds:
            problem = f"must be at least {self.pod_initial_backoff_seconds}, got {self.pod_max_backoff_seconds}"
            raise FieldError("podMaxBackoffSeconds", problem)
        for index, profile in enumerate(self.profiles):
            path = f"profiles[{index}]"
            name = profile.scheduler_name
            if name is not None or len(self.profiles) > 1:
                require(f"{path}.schedulerName", name)
            if any(name == earlier.scheduler_name for earlier in self.profiles[:index]):
                raise FieldError(f"{path}.schedulerName", f'"{name}" is the name of an earlier profile')
            if profile.queue_sort != self.profiles[0].queue_sort:
                problem = "must be the same in all profiles, as they share one queue"
                raise FieldError(f"{path}.plugins.queueSort", problem)
