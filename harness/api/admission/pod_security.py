"""The admission plugin PodSecurity, which holds pods to the standard that their namespace's labels name.

The standards themselves are in `pod_standards`, which is imported only once a namespace names one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.api import errors
from harness.api.admission.common import refusal
from harness.api.kinds import Cause
from harness.api.validation.causes import invalid
from harness.api.validation.pod_spec import CONTAINER_LISTS
from harness.api.write import Write
from harness.model.frozen import EMPTY, Json, derived, dig
from harness.model.pods import TEMPLATE_PATHS

_PREFIX = "pod-security.kubernetes.io/"
_LEVELS = ("privileged", "baseline", "restricted")
_VERSION = re.compile(r"latest|v1\.(0|[1-9][0-9]{0,17})")


class Standard(NamedTuple):
    """A level, as one release of Kubernetes defined it."""

    level: str
    version: str

    def __str__(self) -> str:
        return f'"{self.level}:{self.version}"'

    def violations(self, pod: Json) -> list[tuple[str, str]]:
        """For a pod or a template: each control that it fails, with the details."""
        if self.level == "privileged":
            return []
        from harness.api.admission.pod_standards import violations

        return violations(pod, self.level, None if self.version == "latest" else int(self.version.removeprefix("v1.")))


class Policy(NamedTuple):
    """What a namespace asks for. `audit` is left out, as it shows only in an audit log."""

    enforce: Standard
    warn: Standard


def check_pod(write: Write) -> None:
    policy = _policy_for(write)
    if policy is None or (write.old is not None and _images(write.new) == _images(write.old)):
        return
    if found := policy.enforce.violations(write.new):
        raise refusal(write, f"violates PodSecurity {policy.enforce}: {_in_full(found)}")
    _warn(write, policy.warn, write.new)


def check_workload(write: Write) -> None:
    """A workload is never refused. Its pods will be."""
    policy = _policy_for(write)
    if policy is None or write.call.subresource is not None:
        return
    if (template := dig(write.new, TEMPLATE_PATHS[write.kind.resource])) is not None:
        _warn(write, policy.warn, template)


def check_namespace(write: Write) -> None:
    """Refuse labels that make no sense, and warn of the pods that a new standard would have refused."""
    labels = write.new.labels
    causes = list(_label_faults(labels))
    if causes and (write.old is None or causes != list(_label_faults(write.old.labels))):
        raise errors.invalid(write.kind, write.new.name, causes)
    if write.old is None:
        return
    standard, earlier = _standard(labels, "enforce"), _standard(write.old.labels, "enforce")
    is_stricter = _LEVELS.index(standard.level) > _LEVELS.index(earlier.level)
    if is_stricter or standard.version != earlier.version:
        for text in _warnings_of_existing_pods(write, standard):
            write.warn(text)


def _policy_for(write: Write) -> Policy | None:
    namespace = write.objects("namespaces").get(("", write.new["metadata"]["namespace"]))
    return None if namespace is None else _policy(namespace["metadata"].get("labels", EMPTY))


@derived
def _policy(labels: Json) -> Policy | None:
    """`None` if anything goes. With no label for `warn`, it follows `enforce`."""
    if f"{_PREFIX}enforce" not in labels and f"{_PREFIX}warn" not in labels:
        return None
    enforce, warn = _standard(labels, "enforce"), _standard(labels, "warn")
    if f"{_PREFIX}warn" not in labels and labels[f"{_PREFIX}enforce"] in _LEVELS:
        warn = Standard(enforce.level, warn.version if f"{_PREFIX}warn-version" in labels else enforce.version)
    return Policy(enforce, warn)


def _standard(labels: Json, mode: str) -> Standard:
    """A loaded namespace may have labels that make no sense. `enforce` is then at its strictest."""
    level = labels.get(f"{_PREFIX}{mode}", "privileged")
    version = labels.get(f"{_PREFIX}{mode}-version", "latest")
    if level not in _LEVELS:
        level = "restricted" if mode == "enforce" else "privileged"
    return Standard(level, version if _VERSION.fullmatch(version) else "latest")


def _label_faults(labels: Json) -> Iterator[Cause]:
    for mode in ("enforce", "audit", "warn"):
        key = f"{_PREFIX}{mode}"
        if key in labels and labels[key] not in _LEVELS:
            yield invalid(f"metadata.labels[{key}]", labels[key], f"must be one of {', '.join(_LEVELS)}")
        key = f"{_PREFIX}{mode}-version"
        if key in labels and not _VERSION.fullmatch(labels[key]):
            yield invalid(f"metadata.labels[{key}]", labels[key], 'must be "latest" or "v1.x"')


def _images(pod: Json) -> list[str | None]:
    """An update is judged only if it changes what runs."""
    return [container.get("image") for key in CONTAINER_LISTS for container in pod["spec"].get(key, ())]


def _warn(write: Write, standard: Standard, pod: Json) -> None:
    if write.call.options.warnings is not None and (found := standard.violations(pod)):
        write.warn(f"would violate PodSecurity {standard}: {_in_full(found)}")


def _in_full(violations: list[tuple[str, str]]) -> str:
    return ", ".join(f"{control} ({details})" for control, details in violations)


def _warnings_of_existing_pods(write: Write, standard: Standard) -> list[str]:
    names_by_controls: dict[str, list[str]] = {}
    for (namespace, name), pod in write.objects("pods").items():
        if namespace == write.new.name and (found := standard.violations(pod)):
            names_by_controls.setdefault(", ".join(control for control, _ in found), []).append(name)
    if not names_by_controls:
        return []
    heading = f'existing pods in namespace "{write.new.name}" violate the new PodSecurity enforce level {standard}'
    return [heading, *sorted(f"{_first_of(names)}: {controls}" for controls, names in names_by_controls.items())]


def _first_of(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    others = "1 other pod" if len(names) == 2 else f"{len(names) - 1} other pods"
    return f"{min(names)} (and {others})"
