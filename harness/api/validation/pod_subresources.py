"""What may change through a pod's subresources `resize` and `ephemeralcontainers`."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.validation.causes import Cause, forbidden, invalid
from harness.api.validation.checks import without
from harness.model.frozen import EMPTY, Json, dig
from harness.model.qos import qos_class
from harness.model.resources import is_sidecar

MIRROR = "kubernetes.io/config.mirror"
_ROOT = "[]"
_SECTIONS = {"requests": "resource requests cannot be removed", "limits": "resource limits cannot be removed"}


def resize(pod: Json, stored: Json) -> Iterator[Cause]:
    """Only the CPU and memory of containers and sidecars change, and the pod keeps its QoS class."""
    new = pod["spec"]
    old = stored["spec"]
    if why := _why_not_resizable(pod):
        yield forbidden(_ROOT, why)
        return
    if qos_class(new) != qos_class(old):
        yield invalid("spec", stored["status"].get("qosClass"), "Pod QOS Class may not change as a result of resizing")
    if not _node_can_resize(stored):
        yield forbidden("spec", "Pod running on node without support for resize")
    for key in ("containers", "initContainers"):
        if faults := [*_other_containers(key, new.get(key, ()), old.get(key, ()))]:
            yield from faults
            return
    for key in ("initContainers", "containers"):
        for index, (after, before) in enumerate(zip(new.get(key, ()), old.get(key, ()), strict=True)):
            yield from _container_change(key, index, after, before)


def ephemeral_containers(pod: Json, stored: Json) -> Iterator[Cause]:
    """Ephemeral containers are only ever added."""
    if MIRROR in pod["metadata"].get("annotations", EMPTY):
        yield forbidden(_ROOT, "static pods do not support ephemeral containers")
        return
    by_name = {container["name"]: container for container in pod["spec"].get("ephemeralContainers", ())}
    for before in stored["spec"].get("ephemeralContainers", ()):
        after = by_name.get(before["name"])
        if after != before:
            problem = "may not be removed" if after is None else "may not be changed"
            yield forbidden("spec.ephemeralContainers", f'existing ephemeral containers "{before["name"]}" {problem}\n')


def _why_not_resizable(pod: Json) -> str | None:
    if MIRROR in pod["metadata"].get("annotations", EMPTY):
        return "static pods cannot be resized"
    if dig(pod, ("spec", "os", "name")) == "windows":
        return "windows pods cannot be resized"
    if any(pod["spec"].get("resources", EMPTY).values()):
        return "pods with pod-level resources cannot be resized"
    return None


def _node_can_resize(pod: Json) -> bool:
    """A kubelet that can shows it by reporting the resources of running containers."""
    running = (entry for entry in pod["status"].get("containerStatuses", ()) if "running" in entry["state"])
    first = next(running, None)
    return first is None or "resources" in first


def _other_containers(key: str, new: list[Json], old: list[Json]) -> Iterator[Cause]:
    if len(new) != len(old):
        yield forbidden(f"spec.{key}", f"{key} may not be added or removed on resize")
        return
    for index, (after, before) in enumerate(zip(new, old, strict=True)):
        if after["name"] != before["name"]:
            yield forbidden(f"spec.{key}[{index}].name", f"{key} may not be renamed or reordered on resize")


def _container_change(key: str, index: int, after: Json, before: Json) -> Iterator[Cause]:
    if key == "initContainers" and not is_sidecar(before):
        if after != before:
            yield forbidden("spec", "resources for non-sidecar init containers are immutable")
        return
    for section, detail in _SECTIONS.items():
        if not _section(before, section).keys() <= _section(after, section).keys():
            yield forbidden(f"spec.{key}[{index}].resources.{section}", detail)
    if _fixed_part(after) == _fixed_part(before):
        return
    if key == "containers":
        yield forbidden("spec", "only cpu and memory resources are mutable")
    else:
        yield forbidden("spec", "only cpu and memory resources for sidecar containers are mutable")


def _section(container: Json, section: str) -> Json:
    return dig(container, ("resources", section)) or EMPTY


def _fixed_part(container: Json) -> list[object]:
    others = [without(_section(container, section), "cpu", "memory") for section in _SECTIONS]
    return [*others, dig(container, ("resources", "claims")), container.get("resizePolicy")]
