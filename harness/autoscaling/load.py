"""`Load`: what containers use and what metrics say, as the test has scripted it.

Nothing is sampled or stored. Each figure is worked out when somebody asks, from the scripts and the pods of that
instant, so load costs nothing while nobody looks at it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple

from harness.api import Api
from harness.autoscaling.series import Amount, Series
from harness.core.errors import suggestion
from harness.model.conditions import condition_of
from harness.model.frozen import Json, dig
from harness.model.objects import Object, full_name
from harness.model.pods import is_active, is_ready, node_name, phase
from harness.model.resources import Amounts, amounts, is_sidecar, rounded
from harness.model.selector_index import label_keys, selector_keys
from harness.model.selectors import Selector, label_selector, parse_selector

RESOURCES = ("cpu", "memory")
_WORKLOAD_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job")

Pods = tuple[str, Selector]
"""A namespace, and a selector of pods in it."""


class Metric(NamedTuple):
    """An external, object or pods metric."""

    series: Series
    is_shared: bool
    """As a pods metric, it is a total that the ready pods share, and not what each reports."""


class Load:
    """The component behind `usage=`, `demand` and `metric`, and the source of the metrics API."""

    def __init__(self) -> None:
        self.metrics: dict[str, Metric] = {}
        self.listeners: list[Callable[[], object]] = []
        """Called when the test has changed a script."""
        self._usage: dict[str, dict[str, Series]] = {}
        """By glob. The last match wins."""
        self._demands: dict[Pods, dict[str, Series]] = {}
        self._ready_counts: dict[Pods, tuple[int, int]] = {}
        """Each with the version of the store at which it was taken."""

    def start(self, api: Api) -> None:
        self._api = api

    def fork(self) -> Load:
        twin = Load()
        twin.metrics = dict(self.metrics)
        twin._usage = dict(self._usage)
        twin._demands = dict(self._demands)
        return twin

    @property
    def is_given(self) -> bool:
        """Whether the test has scripted any load at all."""
        return bool(self.metrics or self._usage or self._demands)

    def read_usage(self, usage: Mapping[str, Amount]) -> dict[str, Series]:
        """Check the argument `usage=`, for `set_usage`."""
        if not isinstance(usage, Mapping):
            raise TypeError(f'usage is a dict such as {{"cpu": "200m"}}, got {usage!r}')
        for name in usage:
            if name not in RESOURCES:
                raise ValueError(f'usage takes cpu and memory, not "{name}"{suggestion(str(name), RESOURCES)}')
        return {name: Series(f"usage of {name}", amount, self._api.clock) for name, amount in usage.items()}

    def set_usage(self, glob: str, usage: dict[str, Series]) -> None:
        if not isinstance(glob, str) or not glob:
            raise TypeError(f'an image is given as a glob, such as "nginx:*", got {glob!r}')
        self._usage.pop(glob, None)
        self._usage[glob] = usage
        self._announce()

    def set_demand(self, workload: str | Object, namespace: str, **totals: Amount | None) -> None:
        given = {name: total for name, total in totals.items() if total is not None}
        if not given:
            raise TypeError("demand needs cpu=, memory= or both")
        owner = workload if isinstance(workload, Object) else self._find_workload(workload, namespace)
        pods = (owner.namespace, self._selector_of(owner))
        clock = self._api.clock
        added = {name: Series(f"demand of {owner.name} for {name}", total, clock) for name, total in given.items()}
        self._demands[pods] = self._demands.pop(pods, {}) | added
        self._announce()

    def set_metric(self, name: str, value: Amount | None, *, shared: bool) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError(f"a metric's name is text, got {name!r}")
        if value is None:
            self.metrics.pop(name, None)
        else:
            self.metrics[name] = Metric(Series(f'metric "{name}"', value, self._api.clock), shared)
        self._announce()

    def pods(self, namespace: str, selector: Selector) -> list[Object]:
        index = self._api.index("Pod", label_keys)
        found = (pod for key in selector_keys(namespace, selector) for pod in index[key])
        return [pod for pod in found if selector.matches(pod.labels)]

    def is_measured(self, pod: Object) -> bool:
        """Whether a metrics server would know the pod: one of its containers runs, on a node that answers."""
        if phase(pod) != "Running":
            return False
        node = self._api.objects("Node").get(("", node_name(pod)))
        if node is not None and dig(condition_of(node, "Ready"), ("status",)) == "Unknown":
            return False
        statuses = pod["status"].get("containerStatuses")
        return not statuses or any("running" in status.get("state", ()) for status in statuses)

    def is_scripted(self, pod: Object) -> bool:
        """Whether the test has said anything about what the pod uses."""
        return next(self._scripts_of(pod), None) is not None

    def varies(self, pod: Object) -> bool:
        """Whether what the pod uses may change with time alone."""
        return any(series.varies for script in self._scripts_of(pod) for series in script.values())

    def usage(self, pod: Object) -> dict[str, Amounts] | None:
        """The millicores and bytes that each container uses now, or `None` for a pod that is not measured."""
        if not self.is_measured(pod):
            return None
        shares = self._shares(pod)
        by_container: dict[str, dict[str, int]] = {}
        for container in lasting_containers(pod):
            requests = amounts(dig(container, ("resources", "requests")))
            scripted = self._now(self._usage_of(container) or {})
            used = by_container[container["name"]] = {}
            for name in RESOURCES:
                is_idle = name in shares and shares[name] is None
                used[name] = scripted.get(name, 0 if is_idle else requests.get(name, 0))
        for name, share in shares.items():
            if share is not None:
                _divide(share, name, list(by_container.values()))
        return dict(by_container)

    def _shares(self, pod: Object) -> dict[str, int | None]:
        """The pod's part of each resource for which there is a demand. It has none while it serves nothing."""
        shares: dict[str, int | None] = {}
        for pods in self._demands_on(pod):
            for name, total in self._now(self._demands[pods]).items():
                shares[name] = total // max(self._ready_count(pods), 1) if is_serving(pod) else None
        return shares

    def _ready_count(self, pods: Pods) -> int:
        version, count = self._ready_counts.get(pods, (-1, 0))
        if version != self._api.version:
            count = sum(map(is_serving, self.pods(*pods)))
            self._ready_counts[pods] = (self._api.version, count)
        return count

    def _now(self, script: Mapping[str, Series]) -> Amounts:
        return rounded({name: series.at(self._api.clock) for name, series in script.items()})

    def _scripts_of(self, pod: Object) -> Iterator[Mapping[str, Series]]:
        yield from (self._demands[pods] for pods in self._demands_on(pod))
        yield from (script for script in map(self._usage_of, lasting_containers(pod)) if script is not None)

    def _demands_on(self, pod: Object) -> list[Pods]:
        return [pods for pods in self._demands if pods[0] == pod.namespace and pods[1].matches(pod.labels)]

    def _usage_of(self, container: Json) -> Mapping[str, Series] | None:
        image = container.get("image", "")
        return next((script for glob, script in reversed(self._usage.items()) if fnmatchcase(image, glob)), None)

    def _find_workload(self, workload: str, namespace: str) -> Object:
        if not isinstance(workload, str):
            raise TypeError(f'a workload is a name, "kind/name" or an object of the cluster, got {workload!r}')
        kind, _, name = workload.rpartition("/")
        kinds = [kind] if kind else _WORKLOAD_KINDS
        found = [obj for each in kinds if (obj := self._api.find(each, name, namespace)) is not None]
        if len(found) > 1:
            choices = " or ".join(f'"{obj.kind}/{name}"' for obj in found)
            raise ValueError(f'"{name}" names several workloads; write {choices}')
        if not found:
            names = (obj.name for each in kinds for obj in self._api.list(each, namespace))
            homes = [obj.namespace for each in kinds for obj in self._api.list(each) if obj.name == name]
            hint = f'; did you mean namespace="{homes[0]}"?' if homes else suggestion(name, names)
            raise ValueError(f'no {kind or "workload"} "{name}" in the namespace {namespace}{hint}')
        return found[0]

    def _selector_of(self, workload: Object) -> Selector:
        has_scale = self._api.kinds.of(workload).scale is not None
        if has_scale and (text := self._api.get_scale(workload)["status"].get("selector")):
            return parse_selector(text)
        if dig(workload, ("spec", "template")) and (selector := workload["spec"].get("selector")):
            return label_selector(selector)
        raise ValueError(f"{workload.kind} {full_name(workload)} has no selector of pods, so it can have no demand")

    def _announce(self) -> None:
        for listener in self.listeners:
            listener()


def is_serving(pod: Object) -> bool:
    """Whether a Service would send the pod its share of the traffic."""
    return is_ready(pod) and is_active(pod)


def lasting_containers(pod: Object) -> list[Json]:
    """The containers and the sidecars."""
    return [*pod["spec"]["containers"], *filter(is_sidecar, pod["spec"].get("initContainers") or ())]


def _divide(share: int, name: str, containers: list[dict[str, int]]) -> None:
    """Split a pod's share in proportion to what its containers would use otherwise. The first takes what is left."""
    total = sum(used[name] for used in containers)
    for used in containers:
        used[name] = share * used[name] // total if total else 0
    containers[0][name] += share - sum(used[name] for used in containers)
