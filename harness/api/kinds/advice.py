"""The `Warning` headers with which the real server answers writes that are valid, but likely mistakes."""

from collections.abc import Iterable, Iterator

from harness.api.validation.checks import repeats
from harness.api.validation.names import label_faults
from harness.api.validation.networking import CLASS_ANNOTATION
from harness.api.validation.pod_spec import all_containers
from harness.model.frozen import EMPTY, Json, derived, dig
from harness.model.objects import Object
from harness.model.quantity import milli

_NO_SELECTOR = "a null labelSelector results in matching no pod"
_OLD_NODE_LABELS = {
    "beta.kubernetes.io/arch": 'deprecated since v1.14; use "kubernetes.io/arch" instead',
    "beta.kubernetes.io/os": 'deprecated since v1.14; use "kubernetes.io/os" instead',
    "beta.kubernetes.io/instance-type": 'deprecated since v1.17; use "node.kubernetes.io/instance-type" instead',
    "failure-domain.beta.kubernetes.io/region": 'deprecated since v1.17; use "topology.kubernetes.io/region" instead',
    "failure-domain.beta.kubernetes.io/zone": 'deprecated since v1.17; use "topology.kubernetes.io/zone" instead',
    "node-role.kubernetes.io/master": 'use "node-role.kubernetes.io/control-plane" instead',
}


def pod(new: Object, old: Object | None) -> Iterable[str]:
    if old is not None:
        return ()
    return [*_name(new, "the Pod's hostname"), *_spec_of_pod(new["spec"])]


def workload(new: Object, old: Object | None) -> Iterator[str]:
    if old is None and new.kind not in ("StatefulSet", "DaemonSet"):
        yield from _name(new, "Pod names and hostnames")
    path = "spec.jobTemplate.spec.template.spec" if new.kind == "CronJob" else "spec.template.spec"
    if (old is None or new["spec"] != old["spec"]) and (spec := dig(new, path.split("."))):
        yield from _pod_spec(spec, path)


def service(new: Object, old: Object | None) -> Iterator[str]:
    spec = new["spec"]
    if spec["type"] == "ExternalName" and "externalIPs" in spec:
        yield 'spec.externalIPs is ignored when spec.type is "ExternalName"'
    if spec["type"] != "ExternalName" and "externalName" in spec:
        yield 'spec.externalName is ignored when spec.type is not "ExternalName"'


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


def _pod_spec(spec: Json, path: str) -> tuple[str, ...]:
    found = [
        f"nodeSelector[{key}]: {_OLD_NODE_LABELS[key]}"
        for key in spec.get("nodeSelector", ())
        if key in _OLD_NODE_LABELS
    ]
    for index, constraint in enumerate(spec.get("topologySpreadConstraints", ())):
        if "labelSelector" not in constraint:
            found.append(f"topologySpreadConstraints[{index}].labelSelector: {_NO_SELECTOR}")
    found += _terms_without_selector(spec.get("affinity", EMPTY))
    found += [f"{place}.{text}" for place, container in all_containers(spec) for text in _container(container)]
    for index, secret in enumerate(spec.get("imagePullSecrets", ())):
        found += [f'imagePullSecrets[{index}].name: invalid empty name ""'] * (not secret)
    return (*(f"{path}.{text}" for text in found), *_ports(spec, path))


def _terms_without_selector(affinity: Json) -> Iterator[str]:
    for side in ("podAffinity", "podAntiAffinity"):
        for key, terms in affinity.get(side, EMPTY).items():
            for index, term in enumerate(terms):
                inner = ".podAffinityTerm" if "podAffinityTerm" in term else ""
                if "labelSelector" not in term.get("podAffinityTerm", term):
                    yield f"affinity.{side}.{key}[{index}]{inner}.labelSelector: {_NO_SELECTOR}"


def _ports(spec: Json, root: str) -> Iterator[str]:
    first: dict[tuple[object, ...], str] = {}
    for path, container in all_containers(spec):
        for index, port in enumerate(container.get("ports", ())):
            field = f"{root}.{path}.ports[{index}]"
            address = tuple(port.get(key) for key in ("containerPort", "protocol", "hostPort", "hostIP"))
            if first.setdefault(address, field) != field:
                yield f"{field}: duplicate port definition with {first[address]}"


def _container(container: Json) -> Iterator[str]:
    for side in ("limits", "requests"):
        for name, amount in container["resources"].get(side, EMPTY).items():
            if name in ("memory", "ephemeral-storage") and milli(amount) % 1000:
                yield f'resources.{side}[{name}]: fractional byte value "{amount}" is invalid, must be an integer'
    if "env" in container:
        for index, name in repeats([variable["name"] for variable in container["env"]]):
            yield f'env[{index}]: hides previous definition of "{name}", which may be dropped when using apply'
