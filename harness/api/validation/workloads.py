"""The rules of the kinds that keep pods running, and of the budgets that guard them."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.api.validation.causes import Cause, Causes, forbidden, invalid, missing, under, unsupported
from harness.api.validation.checks import (
    Check,
    counters,
    each,
    holds,
    immutable,
    not_negative,
    one_of,
    remembered,
    required,
    struct,
    unless_empty,
    without,
)
from harness.api.validation.metadata import Rules, conditions, selector
from harness.api.validation.names import dns_label, path_segment, percent_faults
from harness.api.validation.pod_spec import pod_template
from harness.api.validation.volumes import claim_spec
from harness.model.frozen import EMPTY, FrozenDict, Json, derived, replace
from harness.model.selectors import label_selector


def count_or_percent(value: int | str) -> Causes:
    return (
        [invalid("", value, fault) for fault in percent_faults(value)]
        if isinstance(value, str)
        else not_negative(value)
    )


def _number(value: int | str) -> int:
    return (
        value if isinstance(value, int) else int(match[1]) if (match := re.fullmatch("([0-9]{1,18})%?", value)) else 0
    )


def _share(value: int | str) -> Causes:
    if isinstance(value, str) and value.endswith("%") and _number(value) > 100:
        return [invalid("", value, "must not be greater than 100%")]
    return count_or_percent(value)


def selects_template(spec: Json, chosen: Json) -> Iterator[Cause]:
    labels = spec["template"]["metadata"].get("labels")
    if "selector" not in spec or not label_selector(chosen).matches(labels or EMPTY):
        yield invalid("template.metadata.labels", labels, "`selector` does not match template `labels`")


def _always_restarts(template: Json, owner: str) -> Iterator[Cause]:
    if template["spec"]["restartPolicy"] != "Always":
        yield unsupported("template.spec.restartPolicy", template["spec"]["restartPolicy"], ("Always",))
    if "activeDeadlineSeconds" in template["spec"]:
        yield forbidden("template.spec.activeDeadlineSeconds", f"activeDeadlineSeconds in {owner} is not Supported")


def _keeps_pods(noun: str, owner: str) -> Check:
    """A selector, and a template that it selects and whose pods run for ever."""

    def check_spec(spec: Json) -> Iterator[Cause]:
        chosen = spec.get("selector")
        faults = selector(chosen or EMPTY)
        yield from under("selector", faults)
        if chosen is None and owner != "DaemonSet":
            yield missing("selector")
        elif chosen == {}:
            yield invalid("selector", chosen, f"empty selector is invalid for {noun}")
        if not faults:
            yield from selects_template(spec, chosen or EMPTY)
        elif owner != "DaemonSet":
            yield invalid("selector", chosen, "" if owner == "StatefulSet" else "invalid label selector")
            return
        yield from under(
            "template", pod_template(_as_for_replicas(spec) if owner == "StatefulSet" else spec["template"])
        )
        yield from _always_restarts(spec["template"], owner)

    return check_spec


@derived
def _as_for_replicas(spec: Json) -> FrozenDict:
    """A StatefulSet's template with the volumes that its pods will get, and without the names that they get anew."""
    names = dict.fromkeys(claim["metadata"].get("name", "") for claim in spec.get("volumeClaimTemplates", ()))
    pod = spec["template"]["spec"]
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in names]
    volumes += [volume for volume in pod.get("volumes", ()) if volume["name"] not in names]
    template: FrozenDict = replace(
        spec["template"], spec=replace(pod, volumes=volumes or None, hostname=None, subdomain=None)
    )
    return template


def _status(*keys: str, capped: tuple[str, ...] = (), available_detail: str = "readyReplicas") -> Check:
    """Counters, of which the `capped` ones count a part of `replicas`."""
    are_counts = counters(*keys, *capped, "observedGeneration", "collisionCount")

    def check_status(obj: Json) -> Causes:
        status = obj["status"]
        causes = [*are_counts(status)]
        for key in capped:
            if (count := status.get(key, 0)) > status.get("replicas", 0):
                causes += [invalid(key, count, "cannot be greater than status.replicas")]
        if status.get("availableReplicas", 0) > status.get("readyReplicas", 0):
            causes.append(
                invalid(
                    "availableReplicas",
                    status.get("availableReplicas", 0),
                    f"cannot be greater than {available_detail}",
                )
            )
        return under("status", causes)

    return check_status


def _collisions_only_rise(new: Json, old: Json) -> Causes:
    count, previous = new["status"].get("collisionCount"), old["status"].get("collisionCount")
    if previous is not None and (count is None or count < previous):
        return [invalid("status.collisionCount", count or 0, "cannot be decremented")]
    return ()


def _deployment_strategy(strategy: Json) -> Iterator[Cause]:
    if strategy["type"] == "RollingUpdate":
        rolling = strategy["rollingUpdate"]
        yield from under("rollingUpdate", struct(maxUnavailable=_share, maxSurge=count_or_percent)(rolling))
        if _number(rolling["maxUnavailable"]) == 0 == _number(rolling["maxSurge"]):
            yield invalid(
                "rollingUpdate.maxUnavailable", rolling["maxUnavailable"], "may not be 0 when `maxSurge` is 0"
            )
    elif strategy["type"] != "Recreate":
        yield unsupported("", strategy, ("Recreate", "RollingUpdate"))
    elif "rollingUpdate" in strategy:
        yield forbidden("rollingUpdate", "may not be specified when strategy `type` is 'Recreate'")


def _deadline_follows_readiness(spec: Json) -> Iterator[Cause]:
    if spec["progressDeadlineSeconds"] <= spec.get("minReadySeconds", 0):
        yield invalid(
            "progressDeadlineSeconds", spec["progressDeadlineSeconds"], "must be greater than minReadySeconds"
        )


_counts = counters("replicas", "minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds")
_replica_status = _status("replicas", capped=("fullyLabeledReplicas", "readyReplicas", "availableReplicas"))

DEPLOYMENT = Rules(
    struct(
        spec=struct(
            _counts,
            _keeps_pods("deployment", "ReplicaSet"),
            _deadline_follows_readiness,
            strategy=remembered(_deployment_strategy),
        )
    ),
    immutable("spec.selector"),
    status=_status("replicas", "unavailableReplicas", capped=("updatedReplicas", "readyReplicas", "availableReplicas")),
    status_change=_collisions_only_rise,
)
REPLICA_SET = Rules(
    struct(spec=struct(_counts, _keeps_pods("deployment", "ReplicaSet"))),
    immutable("spec.selector"),
    status=_replica_status,
)


def _replication_controller(spec: Json) -> Iterator[Cause]:
    if "selector" not in spec:
        yield missing("selector")
    if "template" not in spec:
        yield missing("template")
        return
    labels = spec["template"]["metadata"].get("labels")
    if not spec.get("selector", EMPTY).items() <= (labels or EMPTY).items():
        yield invalid("template.metadata.labels", labels, "`selector` does not match template `labels`")
    yield from under("template", pod_template(spec["template"]))
    yield from _always_restarts(spec["template"], "ReplicationController")


REPLICATION_CONTROLLER = Rules(struct(spec=struct(_counts, _replication_controller)), status=_replica_status)


def _daemon_strategy(strategy: Json) -> Iterator[Cause]:
    if strategy["type"] == "RollingUpdate":
        rolling = strategy["rollingUpdate"]
        yield from under("rollingUpdate", struct(maxUnavailable=_share, maxSurge=_share)(rolling))
        if _number(rolling["maxUnavailable"]) and _number(rolling["maxSurge"]):
            yield invalid(
                "rollingUpdate.maxSurge", rolling["maxSurge"], "may not be set when maxUnavailable is non-zero"
            )
        elif not (_number(rolling["maxUnavailable"]) or _number(rolling["maxSurge"])):
            yield missing("rollingUpdate.maxUnavailable", "cannot be 0 when maxSurge is 0")
    elif strategy["type"] != "OnDelete":
        yield unsupported("", strategy, ("RollingUpdate", "OnDelete"))


DAEMON_SET = Rules(
    struct(spec=struct(_counts, _keeps_pods("daemonset", "DaemonSet"), updateStrategy=_daemon_strategy)),
    immutable("spec.selector"),
    status=_status(
        "currentNumberScheduled",
        "numberMisscheduled",
        "desiredNumberScheduled",
        "numberReady",
        "updatedNumberScheduled",
        "numberAvailable",
        "numberUnavailable",
    ),
    status_change=_collisions_only_rise,
)


def _stateful_strategy(strategy: Json) -> Iterator[Cause]:
    if strategy["type"] == "RollingUpdate":
        yield from under("rollingUpdate", counters("partition")(strategy.get("rollingUpdate", EMPTY)))
    elif strategy["type"] != "OnDelete":
        yield invalid("", strategy, "must be 'RollingUpdate' or 'OnDelete'")
    elif "rollingUpdate" in strategy:
        yield invalid("rollingUpdate", strategy["rollingUpdate"], "only allowed for updateStrategy 'RollingUpdate'")


def _stateful_change(new: Json, old: Json) -> Iterator[Cause]:
    free = (
        "replicas",
        "ordinals",
        "template",
        "updateStrategy",
        "revisionHistoryLimit",
        "persistentVolumeClaimRetentionPolicy",
        "minReadySeconds",
    )
    if without(new["spec"], *free) != without(old["spec"], *free):
        listed = ", ".join(f"'{key}'" for key in free[:-1])
        yield forbidden(
            "spec", f"updates to statefulset spec for fields other than {listed} and '{free[-1]}' are forbidden"
        )


_retention = one_of("Retain", "Delete")
STATEFUL_SET = Rules(
    struct(
        spec=struct(
            counters("replicas", "minReadySeconds"),
            _keeps_pods("statefulset", "StatefulSet"),
            podManagementPolicy=holds(
                ("OrderedReady", "Parallel").__contains__, "must be 'OrderedReady' or 'Parallel'"
            ),
            updateStrategy=_stateful_strategy,
            persistentVolumeClaimRetentionPolicy=struct(whenDeleted=_retention, whenScaled=_retention),
            ordinals=counters("start"),
        )
    ),
    _stateful_change,
    struct(spec=struct(serviceName=unless_empty(dns_label), volumeClaimTemplates=each(struct(spec=claim_spec)))),
    status=_status(
        "replicas",
        capped=("readyReplicas", "currentReplicas", "updatedReplicas", "availableReplicas"),
        available_detail="status.readyReplicas",
    ),
    status_change=_collisions_only_rise,
    name=dns_label,
)
POD_TEMPLATE = Rules(struct(template=pod_template))
CONTROLLER_REVISION = Rules(
    struct(
        data=required(
            lambda data: [missing("", "data must be a valid JSON object")] * (not isinstance(data, dict)),
            detail="data is mandatory",
        ),
        revision=not_negative,
    ),
    immutable("data"),
)


def _one_bound(spec: Json) -> Iterator[Cause]:
    if "minAvailable" in spec and "maxUnavailable" in spec:
        yield invalid("", spec, "minAvailable and maxUnavailable cannot be both set")


DISRUPTION_BUDGET = Rules(
    struct(
        spec=struct(
            _one_bound,
            minAvailable=_share,
            maxUnavailable=_share,
            selector=selector,
            unhealthyPodEvictionPolicy=one_of("AlwaysAllow", "IfHealthyBudget"),
        )
    ),
    status=struct(
        status=struct(
            counters("disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"), conditions=conditions
        )
    ),
    name=path_segment,
    allows_bare_finalizers=True,
)
