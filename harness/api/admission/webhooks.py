"""The admission plugins MutatingAdmissionWebhook and ValidatingAdmissionWebhook.

Configurations go by name, and the webhooks of each as listed. Validating webhooks are all called, as a real server
calls them at the same time, and the first denial is the answer.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from harness.api import errors
from harness.api.admission.configurations import GROUP, MUTATING, VALIDATING
from harness.api.admission.matching import ExpressionFailed, conditions_hold, match
from harness.api.admission.requests import AdmissionRequest
from harness.api.admission.reviews import Verdict, review_of, verdict_of
from harness.api.patches import json_patch
from harness.api.users import API_SERVER
from harness.api.versions import stored_resource
from harness.api.webhooks.endpoints import Webhook
from harness.api.webhooks.failures import CallFailed
from harness.api.write import Write
from harness.core.errors import ApiError
from harness.model.frozen import Json
from harness.model.objects import Object, key_of


def mutate(write: Write) -> None:
    mutation = _Mutation(write)
    if mutation.run_pass(is_first=True):
        write.reinvoke = mutation.reinvoke


def validate(write: Write) -> None:
    refusals = []
    for webhook in _configured(write, VALIDATING):
        try:
            if request := _matching(write, webhook, is_mutating=False):
                _ask(request, webhook)
        except ApiError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]


class _Mutation:
    """One write's passes through the mutating webhooks. There is a second if the first changed anything."""

    def __init__(self, write: Write) -> None:
        self._write = write
        self._webhooks = list(_configured(write, MUTATING))
        self._last_seen: dict[int, int] = {}
        """For each webhook that asks to be called again, how many changes had been made when it answered."""
        self._changes = 0
        self._result = write.new

    def run_pass(self, *, is_first: bool) -> bool:
        """Whether anything has changed."""
        write = self._write
        for index, webhook in enumerate(self._webhooks):
            if not is_first and self._last_seen.get(index, self._changes) == self._changes:
                continue
            request = _matching(write, webhook, is_mutating=True)
            if request is None:
                continue
            verdict = _ask(request, webhook)
            if verdict is not None and verdict.patch:
                patched = _patched(request, webhook["name"], verdict.patch)
                if patched != write.new:
                    write.new = patched
                    self._changes += 1
            if webhook["reinvocationPolicy"] == "IfNeeded":
                self._last_seen[index] = self._changes
        self._result = write.new
        return self._changes > 0

    def reinvoke(self) -> None:
        """The built-in plugins have had their second turn, and may have changed the object too."""
        if self._write.new != self._result:
            self._changes += 1
        self.run_pass(is_first=False)


def _configured(write: Write, resource: str) -> Iterator[Json]:
    """None judges the configuration of admission itself, so that a broken one can always be mended."""
    if write.kind.group != GROUP and write.user is not API_SERVER:
        for _, configuration in sorted(write.objects(resource).items()):
            yield from (webhook for webhook in configuration.get("webhooks", ()) if "rules" in webhook)


def _matching(write: Write, webhook: Json, *, is_mutating: bool) -> AdmissionRequest | None:
    request = match(write, webhook, is_mutating=is_mutating)
    if request is None:
        return None
    try:
        return request if conditions_hold(request, webhook.get("matchConditions", ())) else None
    except ExpressionFailed as failure:
        if webhook["failurePolicy"] == "Ignore":
            return None
        raise errors.forbidden(write.kind, request.attributes.get("name", ""), str(failure)) from None


def _ask(request: AdmissionRequest, webhook: Json) -> Verdict | None:
    """`None` if the webhook is skipped, or has failed and may be ignored. A denial is raised."""
    write, name = request.write, webhook["name"]
    if write.dry_run and webhook.get("sideEffects") not in ("None", "NoneOnDryRun"):
        raise ApiError(400, f'admission webhook "{name}" does not support dry run')
    try:
        verdict = _call(request, webhook)
    except CallFailed as failure:
        if webhook["failurePolicy"] != "Ignore":
            raise _internal_error(f'failed calling webhook "{name}": {failure}') from failure
        verdict = None
    if verdict is not None:
        for text in verdict.warnings:
            write.warn(text)
        if verdict.denial is not None:
            raise verdict.denial
    _check_still_current(write)
    return verdict


def _call(request: AdmissionRequest, webhook: Json) -> Verdict | None:
    endpoints = request.write.webhooks
    target = Webhook(webhook["name"], webhook["clientConfig"], webhook["timeoutSeconds"])
    endpoint = endpoints.find(target)
    if endpoint is None:
        return None
    review = review_of(request, webhook.get("admissionReviewVersions", []), endpoints.new_uid())
    try:
        answer = endpoints.call(target, endpoint, review)
    except CallFailed as failure:
        raise CallFailed(f"failed to call webhook: {failure}") from failure
    return verdict_of(target.name, review, answer, is_mutating=request.is_mutating)


def _check_still_current(write: Write) -> None:
    """What was written to the same object during the call must not be lost."""
    if write.operation == "UPDATE" and write.old is not None:
        stored = write.objects(stored_resource(write.kind)).get(key_of(write.old))
        if stored is None or stored["metadata"]["resourceVersion"] != write.old["metadata"]["resourceVersion"]:
            raise errors.Superseded(write.kind, write.old.name)


def _patched(request: AdmissionRequest, name: str, operations: Any) -> Object:
    if request.object is None:
        why = "attempted to modify the object, which is not supported for this operation"
        raise _internal_error(f'admission webhook "{name}" {why}')
    try:
        patched = json_patch(request.object, operations)
    except ApiError as error:
        details = "; ".join(getattr(error, "__notes__", [error.message]))
        raise _internal_error(f'the patch of the webhook "{name}" does not apply: {details}') from None
    try:
        return request.read_back(patched)
    except ApiError as error:
        if " cannot be handled as a " not in error.message:
            raise
        raise _internal_error(error.message.partition(": ")[2]) from None


def _internal_error(why: str) -> ApiError:
    return ApiError(500, f"Internal error occurred: {why}", details={"causes": [{"message": why}]})
