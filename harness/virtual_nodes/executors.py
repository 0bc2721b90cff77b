"""The four executors, which say how a selected pod is to change, and the manager that picks among them."""

from __future__ import annotations

from typing import Protocol

from harness.core.errors import PluginError
from harness.model.frozen import Json, thaw
from harness.model.manifests import from_models, is_model
from harness.model.pods import node_name
from harness.model.taints import tolerations_of
from harness.virtual_nodes.patches import PatchInfo, PatchOption
from harness.virtual_nodes.selector import ExecutorName, Selector
from harness.virtual_nodes.vendors import Vendor, as_vendor


class Executor(Protocol):
    """No method changes the pod that it is given. An error is raised."""

    def on_pod_creating(self, selector: Selector, pod: Json) -> list[PatchInfo]: ...

    def on_pod_unscheduled(self, selector: Selector, pod: Json) -> PatchOption | None: ...

    def on_pod_scheduled(self, selector: Selector, pod: Json) -> PatchOption | None: ...


class _Steering:
    """What the executors that may send a pod to a virtual node have in common."""

    def __init__(self, vendor: Vendor | str) -> None:
        self.vendor = as_vendor(vendor)

    def on_pod_unscheduled(self, selector: Selector, pod: Json) -> PatchOption | None:
        tolerations = self._tolerations(_in_wire_format(pod))
        return PatchOption(tolerations=tolerations) if tolerations else None

    def on_pod_scheduled(self, selector: Selector, pod: Json) -> PatchOption | None:
        selector = _as_selector(selector)
        return PatchOption(dict(selector.annotations), dict(selector.labels), self._tolerations(_in_wire_format(pod)))

    def _tolerations(self, pod: Json) -> list[Json]:
        """The pod's own and then the missing ones, or nothing if none is missing."""
        own = tolerations_of(pod)
        missing = [taint.toleration() for taint in self.vendor.taints if not any(map(taint.is_named_by, own))]
        return [*map(thaw, own), *missing] if missing else []

    def _tolerate(self, pod: Json) -> list[PatchInfo]:
        tolerations = self._tolerations(pod)
        return [PatchInfo("add", "/spec/tolerations", tolerations)] if tolerations else []

    def _effects(self, selector: Selector, pod: Json) -> list[PatchInfo]:
        selector = _as_selector(selector)
        annotations = dict(selector.annotations)
        if annotations and self.vendor.selector_annotation:
            annotations[self.vendor.selector_annotation] = selector.name
        metadata = pod.get("metadata") or {}
        return [
            PatchInfo("add", f"/metadata/{key}", {**(metadata.get(key) or {}), **entries})
            for key, entries in (("annotations", annotations), ("labels", selector.labels))
            if entries
        ]

    def _within_limits(self, pod: Json, patches: list[PatchInfo]) -> list[PatchInfo]:
        limit = self.vendor.max_containers
        if patches and limit is not None and len(pod["spec"].get("containers") or ()) > limit:
            raise PluginError(f"virtual nodes allow at most {limit} containers")
        return patches


class FairExecutor(_Steering):
    """The scheduler picks either kind of node."""

    def on_pod_creating(self, selector: Selector, pod: Json) -> list[PatchInfo]:
        pod = _in_wire_format(pod)
        effects = self._effects(selector, pod) if node_name(pod) else []  # Otherwise they wait for the binding.
        return self._within_limits(pod, [*self._tolerate(pod), *effects])


class NormalNodePreferExecutor(_Steering):
    """A virtual node only after the real ones have failed the pod."""

    def on_pod_creating(self, selector: Selector, pod: Json) -> list[PatchInfo]:
        return []


class VirtualNodeOnlyExecutor(_Steering):
    """Always a virtual node."""

    def on_pod_creating(self, selector: Selector, pod: Json) -> list[PatchInfo]:
        pod = _in_wire_format(pod)
        select = PatchInfo("replace", "/spec/nodeSelector", dict(self.vendor.node_labels))
        return self._within_limits(pod, [*self._tolerate(pod), select, *self._effects(selector, pod)])

    def on_pod_unscheduled(self, selector: Selector, pod: Json) -> PatchOption | None:
        return self.on_pod_scheduled(selector, pod)


class NormalNodeOnlyExecutor:
    """Nothing changes, so a selector of high priority exempts pods from a broader one."""

    def __init__(self, vendor: Vendor | str) -> None:
        self.vendor = as_vendor(vendor)

    def on_pod_creating(self, selector: Selector, pod: Json) -> list[PatchInfo]:
        return []

    def on_pod_unscheduled(self, selector: Selector, pod: Json) -> PatchOption | None:
        return None

    def on_pod_scheduled(self, selector: Selector, pod: Json) -> PatchOption | None:
        return None


class Manager:
    """Passes each call to the executor that the selector names."""

    def __init__(self, vendor: Vendor | str) -> None:
        self.vendor = vendor = as_vendor(vendor)
        self._executors: dict[ExecutorName, Executor] = {
            ExecutorName.FAIR: FairExecutor(vendor),
            ExecutorName.NORMAL_NODE_ONLY: NormalNodeOnlyExecutor(vendor),
            ExecutorName.NORMAL_NODE_PREFER: NormalNodePreferExecutor(vendor),
            ExecutorName.VIRTUAL_NODE_ONLY: VirtualNodeOnlyExecutor(vendor),
        }

    def on_pod_creating(self, selector: Selector, pod: Json) -> list[PatchInfo]:
        return self._executor(selector).on_pod_creating(selector, pod)

    def on_pod_unscheduled(self, selector: Selector, pod: Json) -> PatchOption | None:
        return self._executor(selector).on_pod_unscheduled(selector, pod)

    def on_pod_scheduled(self, selector: Selector, pod: Json) -> PatchOption | None:
        return self._executor(selector).on_pod_scheduled(selector, pod)

    def _executor(self, selector: Selector) -> Executor:
        policy = _as_selector(selector).policy
        return self._executors[ExecutorName.VIRTUAL_NODE_ONLY if self.vendor.is_virtual_only else policy]


def _as_selector(selector: Selector | Json) -> Selector:
    """A stored object has `.labels` and `.annotations` too, which must not be taken for its effect."""
    return selector if isinstance(selector, Selector) else Selector.from_manifest(selector)


def _in_wire_format(pod: Json) -> Json:
    wire: Json = from_models(pod) if is_model(pod) else pod
    return wire if wire.get("spec") else {**wire, "spec": {}}
