"""The three moments at which a pod's winning selector is applied, each as a `policy.*` action."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import nullcontext
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeVar

from harness.api import Api, Write
from harness.api.indexers import by_node
from harness.api.patches import json_patch
from harness.core.action import Action
from harness.core.errors import ApiError, Failure
from harness.core.workqueue import WorkQueue
from harness.model.conditions import condition_of
from harness.model.frozen import EMPTY, merge
from harness.model.objects import Key, Object, as_object, key_of
from harness.model.pods import is_active, node_name
from harness.virtual_nodes.executors import Manager
from harness.virtual_nodes.patches import PatchInfo, PatchOption
from harness.virtual_nodes.selector import SELECTORS, Selector
from harness.virtual_nodes.sources import CONFIG_MAP, Contents, read_config_map, read_selector
from harness.virtual_nodes.vendors import ALIYUN, Vendor

T = TypeVar("T")

ACTOR = "virtual-nodes"

_manager_of = lru_cache(maxsize=16)(Manager)


class Winner(NamedTuple):
    """The one selector of a vendor that applies to a pod."""

    vendor: Vendor
    selector: Selector


class VirtualNodes:
    """The component that makes selectors work in a cluster. Pods are not watched until there is a selector."""

    def start(self, api: Api) -> None:
        api = api.acting_as(ACTOR)
        self._api = api
        self._problems: dict[tuple[str, Key], tuple[str, ...]] = {}
        """What has been reported of each source of selectors."""
        self._selectors = api.objects(SELECTORS.resource)
        self._config_maps = api.objects("ConfigMap")
        self._unscheduled: WorkQueue[Key] | None = None
        api.admit_as("MutatingAdmissionWebhook", "pods", self._on_creating)
        api.watch(SELECTORS.resource, partial(self._on_source_change, read_selector))
        api.watch("ConfigMap", self._on_config_map_change)

    def fork(self) -> VirtualNodes:
        return VirtualNodes()

    def _on_config_map_change(self, old: Object | None, new: Object | None) -> None:
        if key_of(new or old or EMPTY) == CONFIG_MAP:
            self._on_source_change(read_config_map, old, new)

    def _on_source_change(self, read: Callable[[Object], Contents], old: Object | None, new: Object | None) -> None:
        api = self._api
        if self._unscheduled is None:
            self._unscheduled = WorkQueue(api.loop, self._on_unscheduled)
            api.admit_as("MutatingAdmissionWebhook", "pods/binding", self._on_binding)
            api.watch("Pod", self._on_pod_change)
        changed = new or old or EMPTY
        source = (changed["kind"], key_of(changed))
        reported = self._problems.pop(source, ())  # The source that started us may be reported twice.
        if new is not None:
            self._problems[source] = read(new).problems
        if new is not None and read(new).problems != reported:
            for problem in read(new).problems:
                api.call_soon(partial(api.event, new, "Warning", "InvalidSelector", problem))
        for pod in api.index("Pod", by_node)[""]:
            self._on_pod_change(None, pod)

    def _on_pod_change(self, old: Object | None, new: Object | None) -> None:
        if new is not None and self._unscheduled is not None and _is_unschedulable(new):
            self._unscheduled.add(key_of(new))

    def _on_creating(self, write: Write) -> Object | None:
        if write.old is not None or not (self._selectors or CONFIG_MAP in self._config_maps):
            return None
        pod = write.new
        for winner in self._winners(pod):
            if not node_name(pod) or self._is_virtual(node_name(pod), winner.vendor):
                patches = self._in_admission(write, winner, partial(self._creating_patches, winner, pod))
                before = pod
                pod = as_object(json_patch(pod, [patch.to_dict() for patch in patches]))
                _warn_of_lost_selector(write, winner.selector, before, pod)
        return None if pod is write.new else pod

    def _on_unscheduled(self, key: Key) -> None:
        pod = self._api.objects("Pod").get(key)
        if pod is not None and _is_unschedulable(pod):
            for vendor, selector in self._winners(pod):
                execute = partial(_manager_of(vendor).on_pod_unscheduled, selector, pod)
                pod = self._patch(pod, self._step("policy.on_pod_unscheduled", pod, None, execute, _as_option))

    def _on_binding(self, write: Write) -> None:
        pod = write.old or write.new
        node = node_name(write.new)
        for winner in self._winners(pod):
            if self._is_virtual(node, winner.vendor):
                pod = self._in_admission(write, winner, partial(self._scheduled, winner, pod, node, write.dry_run))

    def _creating_patches(self, winner: Winner, pod: Object) -> list[PatchInfo]:
        execute = partial(_manager_of(winner.vendor).on_pod_creating, winner.selector, pod)
        return self._step("policy.on_pod_creating", pod, node_name(pod) or None, execute, _as_patches)

    def _scheduled(self, winner: Winner, pod: Object, node: str, is_dry_run: bool) -> Object:
        execute = partial(_manager_of(winner.vendor).on_pod_scheduled, winner.selector, pod)
        option = self._step("policy.on_pod_scheduled", pod, node, execute, _as_option)
        return pod if is_dry_run else self._patch(pod, option)

    def _in_admission(self, write: Write, winner: Winner, work: Callable[[], T]) -> T:
        """Whatever fails there denies the request, as it does in a webhook."""
        try:
            with self._api.reactors.dry_run() if write.dry_run else nullcontext():
                return work()
        except Failure as failure:
            code, message = (failure.code, failure.message) if isinstance(failure, ApiError) else (400, str(failure))
            denial = f'admission webhook "{winner.vendor.webhook}" denied the request: {message}'
            raise ApiError(code, denial, reason="") from None

    def _step(
        self, point: str, pod: Object, node: str | None, execute: Callable[[], T], stand_in: Callable[[Any], T | None]
    ) -> T:
        return self._api.reactors.step(Action.about(point, ACTOR, pod, node=node), execute, stand_in)

    def _patch(self, pod: Object, option: PatchOption | None) -> Object:
        if option is None or merge(pod, option.to_dict()) is pod:
            return pod
        return self._api.patch(pod, option.to_dict())

    def _winners(self, pod: Object) -> Iterator[Winner]:
        """One for each vendor that has a matching selector: their webhooks know nothing of each other."""
        namespace = self._api.find("Namespace", pod.namespace)
        labels = (namespace.labels if namespace else EMPTY), pod.labels
        stored = (selector for obj in self._selectors.values() for selector in read_selector(obj).selectors)
        if matching := [selector for selector in stored if selector.matches(*labels)]:
            yield Winner(ALIYUN, min(matching, key=lambda each: (-each.priority, each.name, each.namespace)))
        if (config_map := self._config_maps.get(CONFIG_MAP)) is not None:
            vendor, listed, _ = read_config_map(config_map)
            if first := next((selector for selector in listed if selector.matches(*labels)), None):
                yield Winner(vendor, first)

    def _is_virtual(self, name: str, vendor: Vendor) -> bool:
        node = self._api.find("Node", name)
        return node is not None and vendor.owns(node)


def _is_unschedulable(pod: Object) -> bool:
    if node_name(pod) or not is_active(pod):
        return False
    condition = condition_of(pod, "PodScheduled") or EMPTY
    return (condition.get("status"), condition.get("reason")) == ("False", "Unschedulable")


def _warn_of_lost_selector(write: Write, selector: Selector, before: Object, after: Object) -> None:
    kept = after["spec"].get("nodeSelector") or EMPTY
    if lost := [key for key, value in before["spec"].get("nodeSelector", EMPTY).items() if kept.get(key) != value]:
        write.warn(
            f'the selector "{selector.name}" discards these keys of spec.nodeSelector: {", ".join(sorted(lost))}'
        )


def _as_patches(value: object) -> list[PatchInfo] | None:
    """A reactor's stand-in: `PatchInfo`s, or JSON Patch operations."""
    if not isinstance(value, list):
        return None
    patches = [
        PatchInfo(item["op"], item["path"], item.get("value"))
        if isinstance(item, Mapping) and {"op", "path"} <= item.keys() <= {"op", "path", "value"}
        else item
        for item in value
    ]
    return patches if all(isinstance(patch, PatchInfo) for patch in patches) else None


def _as_option(value: object) -> PatchOption | None:
    return value if isinstance(value, PatchOption) else None
