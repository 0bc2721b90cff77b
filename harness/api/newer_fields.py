"""Fields that later releases of Kubernetes honour by default, and that 1.34 accepts and drops.

A test of manifests for a later release would then be of another system, so dropping one warns.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from harness.api.kinds import Kind
from harness.core.runtime import Runtime
from harness.model.frozen import dig
from harness.model.pods import TEMPLATE_PATHS

_AUTOSCALERS = "horizontalpodautoscalers.autoscaling"
_DRIVERS = "csidrivers.storage.k8s.io"
RESOURCES = ("pods", *TEMPLATE_PATHS, _AUTOSCALERS, _DRIVERS)
"""Those that have such fields."""


def warn_of_newer_fields(runtime: Runtime, kind: Kind, name: str, given: Any) -> None:
    """`given` is an object or a patch, as it was before decoding."""
    for field in _newer_fields(kind.resource, given):
        problem = f"has {field}, which later releases of Kubernetes honour; it was dropped, as 1.34 does"
        runtime.warn_once(f"newer field {field}", f'{kind.kind} "{name}" {problem}')


def _newer_fields(resource: str, given: Any) -> Iterator[str]:
    spec = dig(given, ("spec",))
    if resource == "pods":
        yield from _of_pod_spec(spec)
    elif resource in TEMPLATE_PATHS:
        yield from _of_pod_spec(dig(given, (*TEMPLATE_PATHS[resource], "spec")))
    if resource == "statefulsets.apps":
        most = dig(spec, ("updateStrategy", "rollingUpdate", "maxUnavailable"))
        if most not in (None, 1):  # Those releases fill in 1, which is how 1.34 behaves.
            yield "rollingUpdate.maxUnavailable"
    if resource == _AUTOSCALERS and any(dig(spec, ("behavior", way, "tolerance")) for way in ("scaleUp", "scaleDown")):
        yield "a tolerance"
    if resource == _DRIVERS and dig(spec, ("nodeAllocatableUpdatePeriodSeconds",)):
        yield "nodeAllocatableUpdatePeriodSeconds"


def _of_pod_spec(spec: Any) -> Iterator[str]:
    if dig(spec, ("hostnameOverride",)):
        yield "hostnameOverride"
    for volume in _entries(spec, "volumes"):
        if volume.get("image"):
            yield "an image volume"
        for source in _entries(volume.get("projected"), "sources"):
            yield from (f"a {key} source" for key in ("clusterTrustBundle", "podCertificate") if source.get(key))
    for key, kept_policy in (("containers", None), ("initContainers", "Always")):
        for container in _entries(spec, key):
            if container.get("restartPolicy") not in (None, kept_policy):
                yield "a container's restartPolicy"
            if container.get("restartPolicyRules"):
                yield "restartPolicyRules"
            if any(dig(variable, ("valueFrom", "fileKeyRef")) for variable in _entries(container, "env")):
                yield "a fileKeyRef"


def _entries(parent: Any, key: str) -> list[dict[str, Any]]:
    value = dig(parent, (key,))
    return [entry for entry in value if isinstance(entry, dict)] if isinstance(value, list | tuple) else []
