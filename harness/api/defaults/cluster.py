"""Defaults of nodes, namespaces, configuration, access rules and the kinds that extend the API."""

from __future__ import annotations

import base64

from harness.api.defaults.common import Defaults, Fields, in_thousandths
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, merge

RBAC_GROUP = "rbac.authorization.k8s.io"


def _distinct_owners(metadata: Fields) -> None:
    owners = metadata.get("ownerReferences", ())
    if len(owners) > 1 and len({owner["uid"] for owner in owners}) < len(owners):
        metadata["ownerReferences"] = FrozenList(
            owner for index, owner in enumerate(owners) if owner not in owners[:index]
        )


def _allocatable(status: Fields) -> None:
    if "capacity" in status:
        status.setdefault("allocatable", status["capacity"])


def _pod_cidrs(spec: Fields) -> None:
    """`podCIDR` is the first of `podCIDRs`, and wins where they differ."""
    block, blocks = spec.get("podCIDR"), spec.get("podCIDRs")
    if block and not (blocks and blocks[0] == block):
        spec["podCIDRs"] = FrozenList([block])
    elif blocks and blocks[0]:
        spec["podCIDR"] = blocks[0]


def _name_label(namespace: Fields) -> None:
    if name := namespace["metadata"].get("name"):
        namespace["metadata"] = merge(namespace["metadata"], {"labels": {"kubernetes.io/metadata.name": name}})


def _string_data(secret: Fields) -> None:
    if texts := secret.pop("stringData", None):
        encoded = {key: base64.b64encode(text.encode(errors="replace")).decode() for key, text in texts.items()}
        secret["data"] = FrozenDict({**secret.get("data", EMPTY), **encoded})


def _container_limits(item: Fields) -> None:
    if item["type"] == "Container":
        default = {**item.get("max", EMPTY), **item.get("default", EMPTY)}
        request = {**item.get("min", EMPTY), **default, **item.get("defaultRequest", EMPTY)}
        item.update(
            {key: FrozenDict(value) for key, value in (("default", default), ("defaultRequest", request)) if value}
        )


def _subject_group(subject: Fields) -> None:
    if subject["kind"] in ("User", "Group"):
        subject.setdefault("apiGroup", RBAC_GROUP)


def _definition_names(spec: Fields) -> None:
    if kind := spec["names"]["kind"]:
        spec["names"] = FrozenDict({"singular": kind.lower(), "listKind": f"{kind}List", **spec["names"]})


def _stored_versions(definition: Fields) -> None:
    stored = [version["name"] for version in definition["spec"].get("versions", ()) if version["storage"]]
    if stored and "storedVersions" not in definition["status"]:
        definition["status"] = merge(definition["status"], {"storedVersions": stored[:1]})


_MATCH_ALL = {"matchPolicy": "Equivalent", "namespaceSelector": EMPTY, "objectSelector": EMPTY}
_WEBHOOK = {"failurePolicy": "Fail", "timeoutSeconds": 10, **_MATCH_ALL}

DEFAULTS: Defaults = {
    "meta.v1.ObjectMeta": (_distinct_owners,),
    "core.v1.NodeSpec": (_pod_cidrs,),
    "core.v1.NodeStatus": (in_thousandths("capacity", "allocatable"), _allocatable),
    "core.v1.Namespace": (_name_label,),
    "core.v1.NamespaceStatus": ({"phase": "Active"},),
    "core.v1.Secret": ({"type": "Opaque"}, _string_data),
    "core.v1.LimitRangeItem": (
        in_thousandths("max", "min", "default", "defaultRequest", "maxLimitRequestRatio"),
        _container_limits,
    ),
    "core.v1.ResourceQuotaSpec": (in_thousandths("hard"),),
    "core.v1.ResourceQuotaStatus": (in_thousandths("hard", "used"),),
    "scheduling.v1.PriorityClass": ({"preemptionPolicy": "PreemptLowerPriority"},),
    "rbac.v1.RoleRef": ({"apiGroup": RBAC_GROUP},),
    "rbac.v1.Subject": (_subject_group,),
    "admissionregistration.v1.ValidatingWebhook": (_WEBHOOK,),
    "admissionregistration.v1.MutatingWebhook": (_WEBHOOK, {"reinvocationPolicy": "Never"}),
    "admissionregistration.v1.RuleWithOperations": ({"scope": "*"},),
    "admissionregistration.v1.NamedRuleWithOperations": ({"scope": "*"},),
    "admissionregistration.v1.ServiceReference": ({"port": 443},),
    "admissionregistration.v1.MatchResources": (_MATCH_ALL,),
    "admissionregistration.v1.ValidatingAdmissionPolicySpec": ({"failurePolicy": "Fail"},),
    "apiextensions.v1.CustomResourceDefinition": (_stored_versions,),
    "apiextensions.v1.CustomResourceDefinitionSpec": ({"conversion": FrozenDict(strategy="None")}, _definition_names),
    "apiextensions.v1.ServiceReference": ({"port": 443},),
    "apiregistration.v1.ServiceReference": ({"port": 443},),
}
