"""The admission plugins Priority, DefaultTolerationSeconds and RuntimeClass, and AppArmor's old annotations.

What they make of a spec is kept on that spec, so the pods of one template end up sharing a single one.
"""

from __future__ import annotations

import math

from harness.api.admission.common import refusal
from harness.api.kinds.advice import app_armor_advice, app_armor_annotations
from harness.api.write import Write
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, derived, dig, merge, replace
from harness.model.objects import Object
from harness.model.quantity import parse_quantity
from harness.model.taints import tolerates

_PRIORITY_CLASSES = "priorityclasses.scheduling.k8s.io"
_NO_PRIORITY = FrozenDict(metadata=EMPTY, value=0, preemptionPolicy="PreemptLowerPriority")
_NODE_TROUBLE = FrozenList(
    FrozenDict(key=f"node.kubernetes.io/{state}", operator="Exists", effect="NoExecute", tolerationSeconds=300)
    for state in ("not-ready", "unreachable")
)


def set_priority(write: Write) -> Object | None:
    spec = write.new["spec"]
    if write.old is not None:
        lost = {
            key: write.old["spec"][key]
            for key in ("priority", "preemptionPolicy")
            if key not in spec and key in write.old["spec"]
        }
        return Object(write.new, spec=FrozenDict(spec, **lost)) if lost else None
    name = spec.get("priorityClassName")
    chosen = write.objects(_PRIORITY_CLASSES).get(("", name)) if name else _default_priority(write) or _NO_PRIORITY
    if chosen is None:
        raise refusal(write, f"no PriorityClass with name {name} was found", is_mutating=True)
    outcome = chosen["metadata"].get("name"), chosen["value"], chosen["preemptionPolicy"]
    known = _by_priority(spec)
    if outcome not in known:
        known[outcome] = _with_priority(write, *outcome)
    return Object(write.new, spec=known[outcome])


@derived
def _by_priority(spec: Json) -> dict[tuple[str | None, int, str], FrozenDict]:
    return {}


def _with_priority(write: Write, name: str | None, value: int, policy: str) -> FrozenDict:
    spec, fields = write.new["spec"], {"priority": value, "preemptionPolicy": policy}
    for key, noun in (
        ("priority", "integer value of priority"),
        ("preemptionPolicy", "string value of PreemptionPolicy"),
    ):
        if spec.get(key, fields[key]) != fields[key]:
            computed = f"priority admission controller computed {fields[key]} from the given PriorityClass name"
            raise refusal(
                write, f"the {noun} ({spec[key]}) must not be provided in pod spec; {computed}", is_mutating=True
            )
    return FrozenDict(spec, **fields, **({"priorityClassName": name} if name else {}))


def _default_priority(write: Write) -> Object | None:
    for each in write.objects(_PRIORITY_CLASSES).values():
        if "globalDefault" in each:
            return each
    return None


def check_one_default_priority(write: Write) -> None:
    current = _default_priority(write) if write.new.get("globalDefault") else None
    if current is not None and (write.old is None or current.name != write.new.name):
        raise refusal(write, f"PriorityClass {current.name} is already marked as default. Only one default can exist")


def tolerate_node_trouble(write: Write) -> Object | None:
    spec = write.new["spec"]
    if write.old is not None and spec.get("tolerations") is write.old["spec"].get("tolerations"):
        return None
    return Object(write.new, spec=_tolerant(spec))


@derived
def _tolerant(spec: FrozenDict) -> FrozenDict:
    return FrozenDict(spec, tolerations=_completed(spec["tolerations"]) if "tolerations" in spec else _NODE_TROUBLE)


@derived
def _completed(tolerations: FrozenList) -> FrozenList:
    keys = [each.get("key") for each in tolerations if each.get("effect", "NoExecute") == "NoExecute"]
    return FrozenList([*tolerations, *(each for each in _NODE_TROUBLE if each["key"] not in keys and None not in keys)])


def _runtime_class(write: Write) -> Json:
    name = write.new["spec"].get("runtimeClassName")
    found = EMPTY if name is None else write.objects("runtimeclasses.node.k8s.io").get(("", name))
    if found is None:
        raise refusal(write, f'pod rejected: RuntimeClass "{name}" not found', is_mutating=True)
    return found


def apply_runtime_class(write: Write) -> Object | None:
    spec = write.new["spec"]
    if "runtimeClassName" not in spec:
        return None
    runtime = _runtime_class(write)
    scheduling = runtime.get("scheduling", EMPTY)
    wanted, own = scheduling.get("nodeSelector", EMPTY), spec.get("nodeSelector", EMPTY)
    for key, value in wanted.items():
        if own.get(key, value) != value:
            conflict = (
                f"runtimeClass.scheduling.nodeSelector[{key}] = {value}; pod.spec.nodeSelector[{key}] = {own[key]}"
            )
            raise refusal(write, f"conflict: {conflict}", is_mutating=True)
    if "overhead" in spec:
        check_overhead(write)
    spec = replace(
        spec,
        overhead=spec.get("overhead") or runtime.get("overhead", EMPTY).get("podFixed"),
        nodeSelector={**own, **wanted} or None,
        tolerations=_widest([*spec.get("tolerations", ()), *scheduling["tolerations"]])
        if "tolerations" in scheduling
        else spec.get("tolerations"),
    )
    return Object(write.new, spec=spec)


def _widest(tolerations: list[Json]) -> list[Json]:
    """Without those that another one covers."""
    distinct = [each for index, each in enumerate(tolerations) if each not in tolerations[:index]]
    return [each for each in distinct if not any(other is not each and _covers(other, each) for other in distinct)]


def _covers(wide: Json, narrow: Json) -> bool:
    taint = {key: narrow.get(key, "") for key in ("key", "value", "effect")}
    lasts = wide.get("tolerationSeconds", math.inf) >= narrow.get("tolerationSeconds", math.inf)
    return lasts and tolerates(wide, taint) and (wide.get("operator") == "Exists" or narrow.get("operator") != "Exists")


def check_overhead(write: Write) -> None:
    if "overhead" not in write.new["spec"]:
        return
    expected = _runtime_class(write).get("overhead")
    if expected is None:
        raise refusal(write, "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead")
    if _exact(write.new["spec"]["overhead"]) != _exact(expected.get("podFixed", EMPTY)):
        raise refusal(write, "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead")


def _exact(amounts: Json) -> Json:
    return {name: parse_quantity(quantity) for name, quantity in amounts.items()}


def adopt_app_armor_annotations(write: Write) -> Object | None:
    """A profile that is given in the old way also becomes the container's field."""
    pod, spec = write.new, write.new["spec"]
    if "annotations" not in pod["metadata"] or dig(spec, ("os", "name")) == "windows":
        return None
    of_pod = dig(spec, ("securityContext", "appArmorProfile"))
    patches = {}
    for name, text in app_armor_annotations(pod).items():
        if (profile := _app_armor_profile(text)) not in (None, of_pod):
            write.warn(app_armor_advice(name))
            patches[name] = {"securityContext": {"appArmorProfile": profile}}
    if not patches:
        return None
    lists = [key for key in ("containers", "initContainers") if key in spec]
    changed = {key: [merge(each, patches.get(each["name"], EMPTY)) for each in spec[key]] for key in lists}
    return Object(pod, spec=replace(spec, **changed))


def _app_armor_profile(annotation: str) -> Json | None:
    if annotation.startswith("localhost/"):
        return {"type": "Localhost", "localhostProfile": annotation.removeprefix("localhost/")}
    return {"runtime/default": {"type": "RuntimeDefault"}, "unconfined": {"type": "Unconfined"}}.get(annotation)
