"""`Sync`: one pass over one autoscaler, from its target's Scale to a new size, conditions and Events."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from harness.api import Api
from harness.autoscaling.load import Load
from harness.autoscaling.pods.history import Entry, History
from harness.autoscaling.pods.proposals import Calculator, NoMetric, Proposal, source_key
from harness.core.errors import Failure
from harness.model.conditions import conditions_of, with_condition
from harness.model.frozen import EMPTY, Json
from harness.model.objects import Key, Object
from harness.model.selectors import Selector, parse_selector

_MESSAGES = {
    "SucceededGetScale": "the HPA controller was able to get the target's current scale",
    "ScalingDisabled": "scaling is disabled since the replica count of the target is zero",
    "ReadyForNewScale": "recommended size matches current size",
    "ScaleUpStabilized": (
        "recent recommendations were lower than current one, applying the lowest recent recommendation"
    ),
    "ScaleDownStabilized": (
        "recent recommendations were higher than current one, applying the highest recent recommendation"
    ),
    "DesiredWithinRange": "the desired count is within the acceptable range",
    "TooFewReplicas": "the desired replica count is less than the minimum replica count",
    "TooManyReplicas": "the desired replica count is more than the maximum replica count",
    "ScaleUpLimit": "the desired replica count is increasing faster than the maximum scale rate",
    "ScaleDownLimit": "the desired replica count is decreasing faster than the maximum scale rate",
}

Claim = Callable[[Selector, Sequence[Object]], Sequence[Key]]
"""Notes the autoscaler's selector, and returns all the autoscalers that select any of these pods."""


class NoScale(Exception):
    """An autoscaler's target can't be read."""


def target_of(api: Api, autoscaler: Object) -> tuple[Object, Object]:
    """The object that an autoscaler scales, and its Scale."""
    reference = autoscaler["spec"]["scaleTargetRef"]
    group = reference.get("apiVersion", "").rpartition("/")[0]
    kind = api.kinds.find(f"{reference['kind']}.{group}" if group else reference["kind"])
    if kind is None or (kind.group, kind.kind) != (group, reference["kind"]):
        raise NoScale(f'no matches for kind "{reference["kind"]}" in group "{group}"')
    if kind.scale is None:
        raise NoScale("the server could not find the requested resource")
    target = api.find(kind, reference["name"], autoscaler.namespace)
    if target is None:
        raise NoScale(f'{kind.resource} "{reference["name"]}" not found')
    try:
        return target, api.get_scale(target)
    except Failure as failure:
        raise NoScale(str(failure)) from None


class Sync:
    """Made for one `run`."""

    def __init__(self, api: Api, load: Load, autoscaler: Object, history: History, now: float, claim: Claim) -> None:
        self._api = api
        self._load = load
        self._autoscaler = autoscaler
        self._spec = autoscaler["spec"]
        self._history = history
        self._now = now
        self._claim = claim
        self._status: dict[str, Any] = dict(autoscaler.get("status") or EMPTY)
        self._conditions = conditions_of(autoscaler)
        self.must_repeat = False
        """Whether the next sync may differ though nothing changes: a write failed, or the load follows the clock."""
        self.recommendation: int | None = None

    def run(self) -> None:
        try:
            target, scale = target_of(self._api, self._autoscaler)
        except NoScale as error:
            self._warn("FailedGetScale", str(error))
            message = f"the HPA controller was unable to get the target's current scale: {error}"
            self._set("AbleToScale", False, "FailedGetScale", message)
        else:
            self._set("AbleToScale", True, "SucceededGetScale")
            self._follow(target, scale)
        status = {key: value for key, value in self._status.items() if value is not None}
        try:
            self._api.set_status(self._autoscaler, {"desiredReplicas": 0, **status, "conditions": self._conditions})
        except Failure as failure:
            self._warn("FailedUpdateStatus", str(failure))
            self.must_repeat = True

    def _follow(self, target: Object, scale: Object) -> None:
        current = scale["spec"].get("replicas", 0)
        least = self._spec.get("minReplicas", 1)
        if not self._history.recommendations:
            self._history.recommendations.append(Entry(self._now, current))
        self._status.update(currentReplicas=current or None, currentMetrics=None)
        if current == 0:
            self._set("ScalingActive", False, "ScalingDisabled")
            self._status["desiredReplicas"] = 0
        elif current > self._spec["maxReplicas"]:
            why = "Current number of replicas above Spec.MaxReplicas"
            self._rescale(target, current, self._spec["maxReplicas"], why)
        elif current < least:
            self._rescale(target, current, least, "Current number of replicas below Spec.MinReplicas")
        else:
            try:
                proposal = self._largest_proposal(scale, current)
            except NoMetric as error:
                self._warn("FailedComputeMetricsReplicas", str(error))
                return
            why = ""  # An earlier recommendation may move it while the metrics are on target.
            if proposal.replicas != current:
                why = f"{proposal.title} above target" if proposal.replicas > current else "All metrics below target"
            self._rescale(target, current, self._damped(current, proposal.replicas), why)

    def _largest_proposal(self, scale: Object, current: int) -> Proposal:
        """With some metrics missing, the others may still scale up, but not down."""
        calculator = Calculator(self._load, self._api.clock, scale, self._pods(scale))
        metrics = self._spec.get("metrics") or ()
        proposals: list[Proposal] = []
        failures: list[tuple[Json, str]] = []
        statuses = self._status["currentMetrics"] = []
        for metric in metrics:
            try:
                proposals.append(calculator.propose(metric))
                statuses.append(_metric_status(metric, proposals[-1].current))
            except NoMetric as error:
                failures.append((metric, str(error)))
                statuses.append({"type": ""})
                self._warn(_failure_reason(metric), str(error))
        self.must_repeat |= calculator.varies
        largest = max(proposals, key=lambda proposal: proposal.replicas, default=Proposal(0, "", EMPTY))
        if failures and largest.replicas < current:
            metric, problem = failures[0]
            message = f"the HPA was unable to compute the replica count: {problem}"
            self._set("ScalingActive", False, _failure_reason(metric), message)
            raise NoMetric(
                f"invalid metrics ({len(failures)} invalid out of {len(metrics)}), "
                f"first error is: {_preamble(metric)}: {problem}"
            )
        message = f"the HPA was able to successfully calculate a replica count from {largest.title}"
        self._set("ScalingActive", True, "ValidMetricFound", message)
        return largest

    def _pods(self, scale: Object) -> list[Object]:
        text = scale["status"].get("selector")
        if not text:
            self._warn("SelectorRequired", "selector is required")
            self._set("ScalingActive", False, "InvalidSelector", "the HPA target's scale is missing a selector")
            raise NoMetric("selector is required")
        try:
            selector = parse_selector(text)
        except ValueError as error:
            problem = f"couldn't convert selector into a corresponding internal selector object: {error}"
            raise self._bad_selector("InvalidSelector", problem) from None
        pods = self._load.pods(self._autoscaler.namespace, selector)
        if len(rivals := self._claim(selector, pods)) > 1:
            names = " ".join(f"{namespace}/{name}" for namespace, name in rivals)
            problem = f"pods by selector {text} are controlled by multiple HPAs: [{names}]"
            raise self._bad_selector("AmbiguousSelector", problem)
        return pods

    def _bad_selector(self, reason: str, problem: str) -> NoMetric:
        self._warn(reason, problem)
        self._set("ScalingActive", False, reason, problem)
        return NoMetric(problem)

    def _damped(self, current: int, proposed: int) -> int:
        self.recommendation = proposed
        stabilized = self._history.stabilize(self._spec, current, proposed, self._now)
        if stabilized == proposed:
            self._set("AbleToScale", True, "ReadyForNewScale")
        else:
            is_up = "behavior" in self._spec and proposed >= current
            self._set("AbleToScale", True, "ScaleUpStabilized" if is_up else "ScaleDownStabilized")
        desired, reason = self._history.limit(self._spec, current, stabilized, self._now)
        self._set("ScalingLimited", desired != stabilized, reason)
        return desired

    def _rescale(self, target: Object, current: int, desired: int, why: str) -> None:
        if desired != current:
            try:
                self._api.set_scale(target, desired)
            except Failure as failure:
                self._warn("FailedRescale", f"New size: {desired}; reason: {why}; error: {failure}")
                message = f"the HPA controller was unable to update the target scale: {failure}"
                self._set("AbleToScale", False, "FailedUpdateScale", message)
                self.must_repeat = True
                return
            message = f"the HPA controller was able to update the target scale to {desired}"
            self._set("AbleToScale", True, "SucceededRescale", message)
            self._api.event(self._autoscaler, "Normal", "SuccessfulRescale", f"New size: {desired}; reason: {why}")
            self._history.note_change(self._spec, desired - current, self._now)
            self._status["lastScaleTime"] = self._api.clock.timestamp
        self._status["desiredReplicas"] = desired

    def _set(self, type_: str, holds: bool, reason: str, message: str | None = None) -> None:
        condition = {"type": type_, "status": str(holds), "reason": reason, "message": message or _MESSAGES[reason]}
        self._conditions = with_condition(self._conditions, condition, self._api.clock.timestamp)

    def _warn(self, reason: str, message: str) -> None:
        self._api.event(self._autoscaler, "Warning", reason, message)


def _metric_status(metric: Json, current: Json) -> Json:
    key = source_key(metric)
    identity = {name: value for name, value in metric[key].items() if name != "target"}
    return {"type": metric["type"], key: {**identity, "current": current}}


def _failure_reason(metric: Json) -> str:
    return f"FailedGet{metric['type']}Metric"


def _preamble(metric: Json) -> str:
    """What the Event FailedComputeMetricsReplicas says before the reason why a metric failed."""
    source = metric[source_key(metric)]
    if metric["type"] == "Resource":
        return f"failed to get {source['name']} resource metric value"
    if metric["type"] == "ContainerResource":
        return f"failed to get {source['container']} container metric value"
    if metric["type"] == "External":
        name = source["metric"]["name"]
        subject = f"{name} external metric" if "averageValue" in source["target"] else f"external metric {name}"
        return f"failed to get {name} external metric value: failed to get {subject}"
    return f"failed to get {source_key(metric)} metric value"
