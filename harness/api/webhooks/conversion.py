"""Converts a custom resource to another version through its definition's webhook."""

from __future__ import annotations

from harness.api import errors
from harness.api.webhooks.endpoints import Endpoints, Webhook
from harness.api.webhooks.failures import CallFailed
from harness.model.frozen import Json, dig
from harness.model.objects import Object

_TIMEOUT_SECONDS = 30


def convert(endpoints: Endpoints, definition: Object, obj: Object, api_version: str) -> Json:
    """Not yet pruned or defaulted. If nothing serves the webhook, the object stays as it is."""
    settings = definition["spec"]["conversion"]["webhook"]
    webhook = Webhook(definition.name, settings["clientConfig"], _TIMEOUT_SECONDS)
    endpoint = endpoints.find(webhook)
    if endpoint is None:
        return obj
    version = next(each for each in settings["conversionReviewVersions"] if each in ("v1", "v1beta1"))
    review = {
        "kind": "ConversionReview",
        "apiVersion": f"apiextensions.k8s.io/{version}",
        "request": {"uid": endpoints.new_uid(), "desiredAPIVersion": api_version, "objects": [obj]},
    }
    subject = f"conversion webhook for {obj['apiVersion']}, Kind={obj.kind}"
    try:
        objects = _converted_objects(review, endpoints.call(webhook, endpoint, review))
    except CallFailed as failure:
        raise errors.untyped(f"{subject} failed: {failure}") from failure
    if problem := _problem(objects, obj, api_version):
        raise errors.untyped(f"{subject} returned {problem}")
    # Of the metadata, a webhook may change only these.
    metadata = {key: dig(objects[0], ("metadata", key)) for key in ("labels", "annotations")}
    return {**objects[0], "metadata": {**obj["metadata"], **metadata}}


def _converted_objects(review: Json, answer: Json) -> list[Json]:
    is_strict = review["apiVersion"].endswith("/v1")
    if is_strict and (answer.get("apiVersion"), answer.get("kind")) != (review["apiVersion"], review["kind"]):
        given = f"{answer.get('apiVersion') or '/'}, Kind={answer.get('kind', '')}"
        raise CallFailed(f"expected webhook response of {review['apiVersion']}, Kind=ConversionReview, got {given}")
    response, uid = answer.get("response"), review["request"]["uid"]
    if response is None:
        raise CallFailed("no response provided")
    if is_strict and response.get("uid") != uid:
        raise CallFailed(f'expected response.uid="{uid}", got "{response.get("uid", "")}"')
    if (status := dig(response, ("result", "status"))) != "Success":
        raise CallFailed(
            dig(response, ("result", "message")) or f"response.result.status was '{status or ''}', not 'Success'"
        )
    objects = response.get("convertedObjects") or []
    if not isinstance(objects, list) or not all(isinstance(each, dict) for each in objects):
        raise CallFailed("response.convertedObjects is not a list of objects")
    return objects


def _problem(objects: list[Json], original: Object, api_version: str) -> str | None:
    if len(objects) != 1:
        return f"{len(objects)} objects, expected 1"
    [converted] = objects
    if (given := converted.get("apiVersion", "")) != api_version:
        return f"invalid object at index 0: invalid groupVersion (expected {api_version}, received {given})"
    if (given := converted.get("kind", "")) != original.kind:
        return f"invalid object at index 0: invalid kind (expected {original.kind}, received {given})"
    for key, noun in (("name", "name"), ("namespace", "namespace"), ("uid", "UID")):
        wanted, given = original["metadata"].get(key, ""), dig(converted, ("metadata", key)) or ""
        if given != wanted:
            return f"invalid object: must have the same {noun}: {wanted} != {given}"
    return None
