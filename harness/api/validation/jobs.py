"""The rules of Jobs."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.validation.causes import Cause, Causes, duplicate, invalid, missing, under, unsupported
from harness.api.validation.checks import (
    at_most_bytes,
    at_most_items,
    counters,
    each,
    every,
    holds,
    immutable,
    not_negative,
    one_of,
    repeats,
    required,
    struct,
    without,
)
from harness.api.validation.job_status import count_indexes, status_change
from harness.api.validation.metadata import Rules, selector
from harness.api.validation.names import dns_label, domain_prefixed_path, qualified_name
from harness.api.validation.pod_spec import pod_template
from harness.api.validation.workloads import selects_template
from harness.model.frozen import EMPTY, Json
from harness.model.jobs import generated_labels
from harness.model.selectors import label_selector

_MOST_INDEXES = 100_000


def _exit_codes(requirement: Json) -> Iterator[Cause]:
    codes = requirement.get("values", [])
    if not codes:
        yield invalid("values", None, "at least one value is required")
    yield from under("values", at_most_items(255)(codes))
    if requirement["operator"] == "In":
        yield from under("values", each(holds(bool, "must not be 0 for the In operator"))(codes))
    yield from (duplicate(f"values[{index}]", code) for index, code in repeats(codes))
    if codes != sorted(codes):
        yield invalid("values", codes, "must be ordered")


def _one_trigger(rule: Json) -> Iterator[Cause]:
    if "onExitCodes" in rule and "onPodConditions" in rule:
        yield invalid("", rule, "specifying both OnExitCodes and OnPodConditions is not supported")
    elif "onExitCodes" not in rule and "onPodConditions" not in rule:
        yield invalid("", rule, "specifying one of OnExitCodes and OnPodConditions is required")


_failure_rule = struct(
    _one_trigger,
    action=required(one_of("Count", "FailIndex", "FailJob", "Ignore")),
    onExitCodes=struct(_exit_codes, operator=required(one_of("In", "NotIn"))),
    onPodConditions=each(struct(type=qualified_name, status=one_of("False", "True", "Unknown")), at_most_items(20)),
)


def _failure_policy_suits_job(spec: Json) -> Iterator[Cause]:
    pod = spec["template"]["spec"]
    names = [container["name"] for key in ("containers", "initContainers") for container in pod.get(key, ())]
    for index, rule in enumerate(spec.get("podFailurePolicy", EMPTY).get("rules", ())):
        path = f"podFailurePolicy.rules[{index}]"
        if rule["action"] == "FailIndex" and "backoffLimitPerIndex" not in spec:
            yield invalid(f"{path}.action", "FailIndex", "requires the backoffLimitPerIndex to be set")
        if (name := rule.get("onExitCodes", EMPTY).get("containerName")) is not None and name not in names:
            detail = "must be one of the container or initContainer names in the pod template"
            yield invalid(f"{path}.onExitCodes.containerName", name, detail)
    if "podReplacementPolicy" in spec:
        choices = ("Failed",) if "podFailurePolicy" in spec else ("Failed", "TerminatingOrFailed")
        yield from under("podReplacementPolicy", one_of(*choices)(spec["podReplacementPolicy"]))


def _success_rule(rule: Json, completions: int) -> Iterator[Cause]:
    if not rule:
        yield missing("", "at least one of succeededCount or succeededIndexes must be specified")
    total = 0
    try:
        total = count_indexes(rule.get("succeededIndexes", ""), completions)
    except ValueError as error:
        yield invalid("succeededIndexes", rule["succeededIndexes"], f"error parsing succeededIndexes: {error}")
    count = rule.get("succeededCount", 0)
    yield from under("succeededCount", not_negative(count))
    if "succeededCount" in rule and count > completions:
        yield invalid(
            "succeededCount",
            count,
            f"must be less than or equal to {completions} (the number of specified completions)",
        )
    if "succeededIndexes" in rule and count > total:
        detail = (
            f"must be less than or equal to {total} (the number of indexes in the specified succeededIndexes field)"
        )
        yield invalid("succeededCount", count, detail)


def _indexed(spec: Json) -> Iterator[Cause]:
    completions = spec.get("completions")
    if completions is None:
        yield missing("completions", "when completion mode is Indexed")
    elif spec.get("maxFailedIndexes", completions) > completions:
        yield invalid("maxFailedIndexes", spec["maxFailedIndexes"], "must be less than or equal to completions")
    for key in ("parallelism", "maxFailedIndexes"):
        if spec.get(key, 0) > _MOST_INDEXES:
            yield invalid(
                key, spec[key], f"must be less than or equal to {_MOST_INDEXES} when completion mode is Indexed"
            )
    if (completions or 0) > _MOST_INDEXES and "backoffLimitPerIndex" in spec and "maxFailedIndexes" not in spec:
        yield missing("maxFailedIndexes", f"must be specified when completions is above {_MOST_INDEXES}")
    if "successPolicy" in spec:
        rules = required(
            each(lambda rule: list(_success_rule(rule, completions or 0)), at_most_items(20)),
            detail="at least one rules must be specified when the successPolicy is specified",
        )
        yield from under("successPolicy", struct(rules=rules)(spec["successPolicy"]))


def _completion(spec: Json) -> Iterator[Cause]:
    if "maxFailedIndexes" in spec and "backoffLimitPerIndex" not in spec:
        yield missing("backoffLimitPerIndex", "when maxFailedIndexes is specified")
    if spec.get("completionMode") == "Indexed":
        yield from _indexed(spec)
        return
    for key in ("backoffLimitPerIndex", "maxFailedIndexes", "successPolicy"):
        if key in spec:
            yield invalid(key, spec[key], "requires indexed completion mode")


def _ends(spec: Json) -> Iterator[Cause]:
    field, policy = "template.spec.restartPolicy", spec["template"]["spec"]["restartPolicy"]
    if policy == "Always":
        yield missing(field, 'valid values: "OnFailure", "Never"')
    elif policy not in ("OnFailure", "Never"):
        yield unsupported(field, policy, ("OnFailure", "Never"))
    elif "podFailurePolicy" in spec and policy != "Never":
        yield invalid(field, policy, 'only "Never" is supported when podFailurePolicy is specified')


job_spec = struct(
    counters(
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
        "backoffLimitPerIndex",
        "maxFailedIndexes",
    ),
    _completion,
    _failure_policy_suits_job,
    _ends,
    managedBy=every(domain_prefixed_path, at_most_bytes(63)),
    completionMode=one_of("NonIndexed", "Indexed"),
    podFailurePolicy=struct(rules=each(_failure_rule, at_most_items(20))),
    template=pod_template,
)


def _selects_own_pods(spec: Json) -> Causes:
    return () if selector(spec.get("selector", EMPTY)) else selects_template(spec, spec.get("selector", EMPTY))


def _hostnames_fit(job: Json) -> Iterator[Cause]:
    name, completions = job["metadata"].get("name", ""), job["spec"].get("completions", 0)
    hostname = f"{name}-{completions - 1}"
    if job["spec"]["completionMode"] == "Indexed" and completions > 0 and dns_label(hostname):
        yield invalid("metadata.name", name, f"will not able to create pod with invalid DNS label: {hostname}")


def _generated_selector(job: Json) -> Iterator[Cause]:
    spec = job["spec"]
    if spec["manualSelector"] or "selector" not in spec:
        return
    expected, labels = generated_labels(job), spec["template"]["metadata"].get("labels", EMPTY)
    for key, value in expected.items():
        field, detail = f"spec.template.metadata.labels[{key}]", f"must be '{value}'"
        if labels.get(key) != value:
            yield invalid(field, labels, detail) if key in labels else missing(field, detail)
    if not selector(spec["selector"]) and not label_selector(spec["selector"]).matches(expected):
        yield invalid("spec.selector", spec["selector"], "`selector` not auto-generated")


def _fixed_template(job: Json, may_be_steered: bool) -> Json:
    """A suspended Job that never ran may still be told where to run."""
    template: Json = job["spec"]["template"]
    if not may_be_steered:
        return template
    pod = without(template["spec"], "nodeSelector", "tolerations", "schedulingGates")
    affinity = without(pod.get("affinity", EMPTY), "nodeAffinity")
    return {"metadata": without(template["metadata"], "labels", "annotations"), "spec": {**pod, "affinity": affinity}}


def _job_change(job: Json, stored: Json) -> Iterator[Cause]:
    new, old = job["spec"], stored["spec"]
    if new.get("completions") != old.get("completions"):
        if new["completionMode"] != "Indexed":
            yield invalid("spec.completions", new.get("completions"), "field is immutable")
        elif "completions" in new and new["completions"] != new["parallelism"]:
            yield invalid(
                "spec.completions", new["completions"], "can only be modified in tandem with spec.parallelism"
            )
    may_be_steered = old["suspend"] and "startTime" not in stored["status"]
    if _fixed_template(job, may_be_steered) != _fixed_template(stored, may_be_steered):
        yield invalid("spec.template", new["template"], "field is immutable")
    fixed = ("selector", "completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy")
    yield from under("spec", immutable(*fixed)(new, old))


JOB = Rules(
    struct(_generated_selector, spec=struct(job_spec, _selects_own_pods, selector=required(selector))),
    _job_change,
    _hostnames_fit,
    status=struct(status=counters("active", "succeeded", "failed", "ready", "terminating")),
    status_change=status_change,
)
