"""The `Warning` headers with which the real server answers writes that are valid, but likely mistakes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from harness.api.validation.checks import repeats
from harness.api.validation.names import label_faults
from harness.api.validation.pod_spec import all_containers
from harness.model.frozen import EMPTY, Json, derived, dig
from harness.model.ingresses import CLASS_ANNOTATION
from harness.model.nodes import BETA_LABELS
from harness.model.objects import Object
from harness.model.storage import LEGACY_CLASS

_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
_NO_SELECTOR = "a null labelSelector results in matching no pod"
_RETIRED_VOLUMES = {
    "glusterfs": (25, 26),
    "cephfs": (28, 31),
    "rbd": (28, 31),
    "flocker": (22, 25),
    "quobyte": (22, 25),
    "scaleIO": (16, 22),
}
_OLD_NODE_LABELS = {
    **{beta: f'deprecated since {since}; use "{stable}" instead' for beta, (stable, since) in BETA_LABELS.items()},
    "node-role.kubernetes.io/master": 'use "node-role.kubernetes.io/control-plane" instead',
}


def pod(new: Object, old: Object | None) -> Iterable[str]:
    if old is not None:
        return ()
    return [*_name(new, "the Pod's hostname"), *_spec_of_pod(new["spec"]), *_seccomp_annotations(new, "")]


def workload(new: Object, old: Object | None) -> Iterator[str]:
    if old is None and new.kind not in ("StatefulSet", "DaemonSet"):
        yield from _name(new, "Pod names and hostnames")
    path = "spec.jobTemplate.spec.template.spec" if new.kind == "CronJob" else "spec.template.spec"
    if (old is None or new["metadata"].get("generation") != old["metadata"].get("generation")) and (
        spec := dig(new, path.split("."))
    ):
        yield from _pod_spec(spec, path)
        root = path.removesuffix("spec")
        template = dig(new, path.split(".")[:-1])
        yield from _seccomp_annotations(template, root)
        yield from (f"{root}{app_armor_advice(name)}" for name in app_armor_annotations(template))


def app_armor_annotations(pod: Json) -> dict[str, str]:
    """The profiles that a pod or a template gives only in the old way, by the container's name."""
    annotations = pod["metadata"].get("annotations", EMPTY)
    return {
        container["name"]: annotations[key]
        for _, container in all_containers(pod["spec"])
        if (key := f"{_APP_ARMOR}{container['name']}") in annotations
        and not dig(container, ("securityContext", "appArmorProfile"))
    }


def app_armor_advice(container: str) -> str:
    key = f"{_APP_ARMOR}{container}"
    return f'metadata.annotations[{key}]: deprecated since v1.30; use the "appArmorProfile" field instead'


def _seccomp_annotations(pod: Json, root: str) -> Iterator[str]:
    annotations = pod["metadata"].get("annotations")
    if not annotations:
        return
    holders = {"seccomp.security.alpha.kubernetes.io/pod": pod["spec"]}
    for _, container in all_containers(pod["spec"]):
        holders[f"container.seccomp.security.alpha.kubernetes.io/{container['name']}"] = container
    for key, holder in holders.items():
        if key in annotations and not dig(holder, ("securityContext", "seccompProfile")):
            yield f'{root}metadata.annotations[{key}]: non-functional in v1.27+; use the "seccompProfile" field instead'


def service(new: Object, old: Object | None) -> Iterator[str]:
    spec = new["spec"]
    if spec["type"] == "ExternalName" and "externalIPs" in spec:
        yield 'spec.externalIPs is ignored when spec.type is "ExternalName"'
    if spec["type"] != "ExternalName" and "externalName" in spec:
        yield 'spec.externalName is ignored when spec.type is not "ExternalName"'


def secret(new: Object, old: Object | None) -> Iterator[str]:
    if new.get("type") == "kubernetes.io/tls":
        from harness.api.kinds.key_pairs import key_pair_fault

        data = new.get("data", EMPTY)
        if fault := key_pair_fault(data.get("tls.crt", ""), data.get("tls.key", "")):
            yield fault


def claim(new: Object, old: Object | None) -> Iterator[str]:
    if LEGACY_CLASS in new.annotations:
        yield f'metadata.annotations[{LEGACY_CLASS}]: deprecated since v1.8; use "storageClassName" attribute instead'


def ingress(new: Object, old: Object | None) -> Iterator[str]:
    if old is None and CLASS_ANNOTATION in new.annotations and "ingressClassName" not in new["spec"]:
        yield f"annotation \"{CLASS_ANNOTATION}\" is deprecated, please use 'spec.ingressClassName' instead"


def _name(obj: Object, use: str) -> list[str]:
    if len(obj.name) <= 63 and "." not in obj.name:
        return []
    faults = " ".join(label_faults(obj.name))
    return [
        f"metadata.name: this is used in {use}, which can result in surprising behavior; "
        f"a DNS label is recommended: [{faults}]"
    ]


@derived
def _spec_of_pod(spec: Json) -> tuple[str, ...]:
    return _pod_spec(spec, "spec")


def _pod_spec(spec: Json, root: str) -> tuple[str, ...]:
    found = [f"{root}.{key}{text}" for key in _SPEC_PARTS if key in spec for text in _SPEC_PARTS[key](spec[key])]
    containers = all_containers(spec)
    for path, container in containers:
        found += [f"{root}.{path}.{text}" for text in _container(container)]
    if any("ports" in container for _, container in containers):
        found += _ports(containers, root)
    return tuple(found)


def _node_selector(labels: Json) -> list[str]:
    return [f"[{key}]: {_OLD_NODE_LABELS[key]}" for key in labels if key in _OLD_NODE_LABELS]


def _spread(constraints: list[Json]) -> list[str]:
    return [
        f"[{index}].labelSelector: {_NO_SELECTOR}"
        for index, each in enumerate(constraints)
        if "labelSelector" not in each
    ]


def _volumes(volumes: list[Json]) -> Iterator[str]:
    for index, volume in enumerate(volumes):
        for key in filter(_RETIRED_VOLUMES.__contains__, volume):
            deprecated, removed = _RETIRED_VOLUMES[key]
            yield f"[{index}].{key}: deprecated in v1.{deprecated}, non-functional in v1.{removed}+"


def _pull_secrets(secrets: list[Json]) -> list[str]:
    names = [secret.get("name", "") for secret in secrets]
    empty = [f'[{index}].name: invalid empty name ""' for index, name in enumerate(names) if not name]
    return [*(f'[{index}].name: duplicate name "{name}"' for index, name in repeats(names)), *empty]


def _affinity(affinity: Json) -> Iterator[str]:
    for side in ("podAffinity", "podAntiAffinity"):
        for key, terms in affinity.get(side, EMPTY).items():
            for index, term in enumerate(terms):
                inner = ".podAffinityTerm" if "podAffinityTerm" in term else ""
                if "labelSelector" not in term.get("podAffinityTerm", term):
                    yield f".{side}.{key}[{index}]{inner}.labelSelector: {_NO_SELECTOR}"


_SPEC_PARTS: dict[str, Callable[[Any], Iterable[str]]] = {
    "nodeSelector": _node_selector,
    "topologySpreadConstraints": _spread,
    "affinity": _affinity,
    "volumes": _volumes,
    "imagePullSecrets": _pull_secrets,
}


def _ports(containers: list[tuple[str, Json]], root: str) -> Iterator[str]:
    first: dict[tuple[object, ...], str] = {}
    for path, container in containers:
        for index, port in enumerate(container.get("ports", ())):
            field = f"{root}.{path}.ports[{index}]"
            address = tuple(port.get(key) for key in ("containerPort", "protocol", "hostPort", "hostIP"))
            if first.setdefault(address, field) != field:
                yield f"{field}: duplicate port definition with {first[address]}"


def _container(container: Json) -> Iterator[str]:
    for side in ("limits", "requests"):
        for name, amount in container["resources"].get(side, EMPTY).items():
            if name in ("memory", "ephemeral-storage") and amount.endswith("m"):
                yield f'resources.{side}[{name}]: fractional byte value "{amount}" is invalid, must be an integer'
    if "env" in container:
        for index, name in repeats([variable["name"] for variable in container["env"]]):
            yield f'env[{index}]: hides previous definition of "{name}", which may be dropped when using apply'
