"""AdmissionReviews: what a webhook is sent, and how its answer is read."""

from __future__ import annotations

import base64
import json
from typing import Any, NamedTuple

from harness.api.admission.requests import AdmissionRequest
from harness.api.webhooks.failures import CallFailed
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, Json

_TYPES = {"uid": str, "allowed": bool, "status": dict, "patch": str, "patchType": str, "warnings": list}
_STATUS_TYPES = {"message": str, "reason": str, "code": int, "details": dict}


class Verdict(NamedTuple):
    """A webhook's answer."""

    denial: ApiError | None
    patch: Any
    """The operations of a JSON patch, or `None`."""
    warnings: list[str]


def review_of(request: AdmissionRequest, versions: list[str], uid: str) -> Json:
    version = next((each for each in versions if each in ("v1", "v1beta1")), None)
    if version is None:
        why = f"webhook does not accept known AdmissionReview versions (v1, v1beta1): {' '.join(versions)}"
        raise CallFailed(f"could not create admission objects: {why}")
    body = {"uid": uid, **request.attributes, "object": request.object, "oldObject": request.old_object}
    return {"kind": "AdmissionReview", "apiVersion": f"admission.k8s.io/{version}", "request": body}


def verdict_of(name: str, review: Json, answer: Json, *, is_mutating: bool) -> Verdict:
    """Raises `CallFailed` for an answer that is no verdict."""
    response = answer.get("response")
    if response is None:
        raise CallFailed("received invalid webhook response: webhook response was absent")
    _check_types(response, _TYPES, "AdmissionResponse.response")
    _check_types(response.get("status") or EMPTY, _STATUS_TYPES, "Status.response.status")
    if review["apiVersion"].endswith("/v1") and (problem := _problem(review, answer, is_mutating)):
        raise CallFailed(f"received invalid webhook response: {problem}")
    warnings = [str(text) for text in response.get("warnings") or () if text]
    if not response.get("allowed"):
        return Verdict(_denial(name, response.get("status") or EMPTY), None, warnings)
    return Verdict(None, _patch(response) if is_mutating and response.get("patch") else None, warnings)


def _check_types(value: Json, types: dict[str, type], path: str) -> None:
    for key, wanted in types.items():
        if not isinstance(value.get(key), wanted | None):
            given = json.dumps(value[key])[:60]
            raise CallFailed(f"failed to call webhook: json: cannot unmarshal {given} into the field {path}.{key}")


def _problem(review: Json, answer: Json, is_mutating: bool) -> str | None:
    """What `v1` asks of an answer, and `v1beta1` does not."""
    response, uid = answer["response"], review["request"]["uid"]
    if response.get("uid") != uid:
        return f'expected response.uid="{uid}", got "{response.get("uid") or ""}"'
    if (answer.get("apiVersion"), answer.get("kind")) != (review["apiVersion"], review["kind"]):
        given = f"{answer.get('apiVersion') or '/'}, Kind={answer.get('kind') or ''}"
        return f"expected webhook response of {review['apiVersion']}, Kind=AdmissionReview, got {given}"
    has_patch, has_type = bool(response.get("patch")), response.get("patchType") is not None
    if not is_mutating and (has_patch or has_type):
        return f"validating webhook may not return response.{'patch' if has_patch else 'patchType'}"
    if has_patch and not has_type:
        return "webhook returned response.patch but not response.patchType"
    if has_type and not has_patch:
        return "webhook returned response.patchType but not response.patch"
    return None


def _denial(name: str, status: Json) -> ApiError:
    why = status.get("message") or status.get("reason")
    message = f'admission webhook "{name}" denied the request' + (f": {why}" if why else " without explanation")
    code = status.get("code") or 400
    code = code if 400 <= code <= 599 else 400
    return ApiError(code, message, reason=status.get("reason") or "", details=status.get("details"))


def _patch(response: Json) -> Any:
    if response.get("patchType", "JSONPatch") != "JSONPatch":
        raise CallFailed(f'unsupported patch type "{response["patchType"]}"')
    try:
        text = base64.b64decode(response["patch"], validate=True)
    except ValueError as error:
        raise CallFailed(f"failed to call webhook: illegal base64 data in response.patch: {error}") from None
    try:
        operations = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CallFailed(f"received undecodable patch in webhook response: {error}") from None
    if not isinstance(operations, list | None) or not all(isinstance(each, dict) for each in operations or ()):
        raise CallFailed("received undecodable patch in webhook response: it is not a list of operations")
    return operations
