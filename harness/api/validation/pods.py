"""The rules of a Pod: what it may be created with, and the little that may change afterwards."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator

from harness.api.validation.causes import Cause, Causes, forbidden, invalid, under
from harness.api.validation.checks import each, not_negative, remembered, struct, without
from harness.api.validation.containers import trimmed_image
from harness.api.validation.metadata import Rules
from harness.api.validation.names import dns_subdomain, ip_address, qualified_name
from harness.api.validation.pod_spec import pod_annotations, pod_spec
from harness.api.validation.pod_subresources import MIRROR, ephemeral_containers, resize
from harness.model.frozen import EMPTY, Json, dig
from harness.model.node_affinity import REQUIRED
from harness.model.resources import is_sidecar

_UPDATABLE = (
    "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`,"
    "`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),"
    "`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)"
)
_LISTS = ("containers", "initContainers")


@remembered
def _spec(spec: Json) -> Causes:
    causes = [*pod_spec(spec)]
    for key in _LISTS:
        for index, container in enumerate(spec.get(key, ())):
            if found := trimmed_image(container.get("image", "")):
                causes += under(f"{key}[{index}].image", found)
    return under("spec", causes) if causes else ()


def _pod(pod: Json) -> Causes:
    annotations = pod["metadata"].get("annotations")
    if not annotations:
        return _spec(pod["spec"])
    causes = [*under("metadata", pod_annotations(pod["metadata"])), *_spec(pod["spec"])]
    if MIRROR in annotations and "nodeName" not in pod["spec"]:
        detail = "must set spec.nodeName if mirror pod annotation is set"
        causes.append(invalid(f"metadata.annotations[{MIRROR}]", annotations[MIRROR], detail))
    return causes


def _creation(pod: Json) -> Causes:
    spec, causes = pod["spec"], []
    if "ephemeralContainers" in spec:
        causes.append(forbidden("spec.ephemeralContainers", "cannot be set on create"))
    if "schedulingGates" in spec and "nodeName" in spec:
        causes.append(forbidden("spec.nodeName", "cannot be set until all schedulingGates have been cleared"))
    return causes


def _change(pod: Json, stored: Json) -> Iterator[Cause]:
    new, old = pod["spec"], stored["spec"]
    mirrors = [each["metadata"].get("annotations", EMPTY).get(MIRROR) for each in (pod, stored)]
    if mirrors[0] != mirrors[1]:
        verb = "add" if mirrors[1] is None else "remove or update"
        yield forbidden(f"metadata.annotations[{MIRROR}]", f"may not {verb} mirror pod annotation")
    if new is old:
        return
    for key in _LISTS:
        if len(new.get(key, ())) != len(old.get(key, ())):
            yield forbidden(f"spec.{key}", "pod updates may not add or remove containers")
            return
    deadline, previous = new.get("activeDeadlineSeconds"), old.get("activeDeadlineSeconds")
    if previous is not None and deadline is None:
        yield invalid("spec.activeDeadlineSeconds", None, "must not update from a positive integer to nil value")
    elif previous is not None and deadline > previous:
        yield invalid("spec.activeDeadlineSeconds", deadline, "must be less than or equal to previous value")
        return
    yield from under("spec", _additions_and_removals(new, old))
    is_gated = "schedulingGates" in old
    if is_gated:
        yield from under("spec", _narrowed_placement(new, old))
    if (after := _fixed_part(new, is_gated)) != (before := _fixed_part(old, is_gated)):
        yield forbidden("spec", f"{_UPDATABLE}\n{_difference(before, after)}")


def _additions_and_removals(new: Json, old: Json) -> Iterator[Cause]:
    kept = [without(each, "tolerationSeconds") for each in new.get("tolerations", ())]
    if any(without(each, "tolerationSeconds") not in kept for each in old.get("tolerations", ())):
        yield forbidden("tolerations", "existing toleration can not be modified except its tolerationSeconds")
    for index, gate in enumerate(new.get("schedulingGates", ())):
        if gate not in old.get("schedulingGates", ()):
            detail = f"only deletion is allowed, but found new scheduling gate '{gate['name']}'"
            yield forbidden(f"schedulingGates[{index}].name", detail)


def _narrowed_placement(new: Json, old: Json) -> Iterator[Cause]:
    """While a pod is gated, the set of nodes that suit it may shrink."""
    if not old.get("nodeSelector", EMPTY).items() <= new.get("nodeSelector", EMPTY).items():
        detail = "only additions to spec.nodeSelector are allowed (no mutations or deletions)"
        yield invalid("nodeSelector", new.get("nodeSelector"), detail)
    route = ("affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms")
    terms, previous = dig(new, route) or [], dig(old, route)
    if previous and len(terms) != len(previous):
        yield invalid(
            ".".join(route), terms or None, "no additions/deletions to non-empty NodeSelectorTerms list are allowed"
        )
    elif previous:
        for index, (term, before) in enumerate(zip(terms, previous, strict=True)):
            if any(term.get(key, [])[: len(items)] != items for key, items in before.items()):
                yield invalid(
                    f"{'.'.join(route)}[{index}]", term, "only additions are allowed (no mutations or deletions)"
                )


def _fixed_part(spec: Json, is_gated: bool) -> Json:
    fixed = dict(without(spec, "activeDeadlineSeconds", "tolerations", "schedulingGates"))
    fixed |= {key: [without(container, "image") for container in spec[key]] for key in _LISTS if key in spec}
    if is_gated:
        fixed |= {"nodeSelector": None, "affinity": without(spec.get("affinity", EMPTY), "nodeAffinity")}
    return fixed


def _difference(before: Json, after: Json) -> str:
    old, new = (json.dumps(spec, indent=1, sort_keys=True).splitlines() for spec in (before, after))
    return "\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:])


def _addresses(addresses: list[Json]) -> Causes:
    if len(addresses) == 1:
        found = ip_address(addresses[0]["ip"])
        return under("[0]", found) if found else ()
    causes = [*each(lambda address: ip_address(address["ip"]))(addresses)]
    if len({":" in address["ip"] for address in addresses}) < len(addresses):
        causes.append(invalid("", addresses, "may specify no more than one IP for each IP family"))
    return causes


_status_fields = struct(
    conditions=remembered(
        each(
            struct(lambda condition: under("Type", qualified_name(condition["type"])), observedGeneration=not_negative)
        )
    ),
    nominatedNodeName=dns_subdomain,
    observedGeneration=not_negative,
    podIPs=_addresses,
    hostIPs=remembered(_addresses),
)


def _status_change(pod: Json, stored: Json) -> Causes:
    new, old = pod["status"], stored["status"]
    causes = [*_status_fields(new)]
    if "hostIPs" in new and new.get("hostIP", "") != new["hostIPs"][0]["ip"]:
        causes.append(invalid("hostIPs[0].ip", new["hostIPs"][0]["ip"], "must be equal to `hostIP`"))
    for index, claim in enumerate(new.get("resourceClaimStatuses", ())):
        if all(claim["name"] != known["name"] for known in pod["spec"].get("resourceClaims", ())):
            detail = "must match the name of an entry in `spec.resourceClaims`"
            causes.append(invalid(f"resourceClaimStatuses[{index}].name", claim["name"], detail))
    if new.get("qosClass") != old.get("qosClass"):
        causes.append(invalid("qosClass", new.get("qosClass"), "field is immutable"))
    if pod["spec"]["restartPolicy"] != "Always" or "ephemeralContainerStatuses" in old:
        causes += _stay_terminated(new, old, pod["spec"])
    return under("status", causes) if causes else ()


def _stay_terminated(new: Json, old: Json, spec: Json) -> Iterator[Cause]:
    sidecars = [container["name"] for container in spec.get("initContainers", ()) if is_sidecar(container)]
    for key in ("containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"):
        policy = "Never" if key == "ephemeralContainerStatuses" else spec["restartPolicy"]
        for index, before in enumerate(old.get(key, ())):
            ended = before["state"].get("terminated")
            if (
                ended is None
                or policy == "Always"
                or before["name"] in sidecars
                or (policy == "OnFailure" and ended["exitCode"])
            ):
                continue
            if any(each["name"] == before["name"] and "terminated" not in each["state"] for each in new.get(key, ())):
                yield forbidden(f"{key}[{index}].state", "may not be transitioned to non-terminated state")


POD = Rules(
    _pod,
    _change,
    _creation,
    status_change=_status_change,
    subresource_changes={"resize": resize, "ephemeralcontainers": ephemeral_containers},
)
