"""Reading the object in a request: its type, its unknown fields, and whether it is the one that the path names."""

from __future__ import annotations

import json
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from harness.api import errors
from harness.api.kinds import Kind
from harness.api.options import WriteOptions
from harness.api.schema import decode, schema_of
from harness.api.validation.causes import invalid
from harness.api.versions import as_stored, as_version
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, Json, dig
from harness.model.manifests import from_models, is_model
from harness.model.objects import Key, Object, as_object, with_metadata


def read_object(kind: Kind, raw: Json, old: Object | None, options: WriteOptions) -> Object:
    """Decode and default an object. A wrong type is an error 400, as is an unknown field in a strict request."""
    obj, unknown = kind.decode(raw, old)
    if unknown or options.duplicates:
        check_fields(unknown, options, _preamble(kind.api_version, kind.kind, kind.kind))
    if options.warnings is not None and "ownerReferences" in obj["metadata"]:
        _warn_of_repeated_owners(raw["metadata"]["ownerReferences"], obj["metadata"]["ownerReferences"], options)
    # The defaults of the stored version apply too.
    return obj if kind.stored_as is None or kind.is_custom else as_version(kind, as_stored(kind, obj))


def _warn_of_repeated_owners(given: Sequence[Any], kept: Sequence[Json], options: WriteOptions) -> None:
    if len(given) > len(kept):
        repeated = Counter(dig(owner, ("uid",)) or "" for owner in given) - Counter(owner["uid"] for owner in kept)
        options.warn(
            ".metadata.ownerReferences contains duplicate entries; API server dedups owner references in 1.20+, and "
            "may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: "
            + ", ".join(repeated.elements())
        )


def read_built_in(api_version: str, name: str, body: Any, options: WriteOptions) -> Object:
    """As `read_object`, for a body that is not stored as it is, such as a Scale or an Eviction."""
    schema = schema_of(api_version, name)
    assert schema is not None
    obj, unknown = decode(schema, with_type(api_version, name, body))
    check_fields(unknown, options, _preamble(api_version, name, name))
    return obj


def check_fields(unknown: Sequence[str], options: WriteOptions, preamble: str = "", prefix: str = "") -> None:
    problems = [f"{prefix}duplicate field {json.dumps(path)}" for path in options.duplicates]
    problems += [f"{prefix}unknown field {json.dumps(path)}" for path in unknown]
    if problems and options.field_validation == "Strict":
        raise UnknownFields(f"{preamble}strict decoding error: {', '.join(problems)}", unknown)
    if options.field_validation == "Warn":
        for problem in problems:
            if options.warnings is None:  # A component has no response in which to find it.
                warnings.warn(
                    f"{options.manager} wrote an {problem}, which was dropped", errors.ApiWarning, stacklevel=2
                )
            options.warn(problem)


class UnknownFields(ApiError):
    """A strict request has fields that its kind does not."""

    def __init__(self, message: str, paths: Sequence[str]) -> None:
        super().__init__(400, message)
        self.paths = paths


def typed_body(kind: Kind, body: Any) -> Json:
    """A body with its `apiVersion` and `kind` checked. Those of a built-in kind may be left out."""
    if not kind.is_custom or not isinstance(body, dict):
        return with_type(kind.api_version, kind.kind, body)
    if not body.get("kind") or not isinstance(body["kind"], str):
        raise ApiError(
            400, f"the object provided is unrecognized (must be of type {kind.kind}): Object 'Kind' is missing"
        )
    if body.get("apiVersion") != kind.api_version:
        raise ApiError(
            400,
            f"the API version in the data ({body.get('apiVersion') or ''}) "
            f"does not match the expected API version ({kind.api_version})",
        )
    if body["kind"] != kind.kind:
        cause = invalid("kind", body["kind"], f"must be {kind.kind}")
        raise errors.invalid_value(body["kind"], kind.group, str(dig(body, ("metadata", "name")) or ""), [cause])
    return body


def with_type(api_version: str, name: str, body: Any) -> Json:
    if not isinstance(body, dict):
        raise ApiError(400, f"the object provided is unrecognized (must be of type {name}): expected a JSON object")
    if not all(isinstance(body.get(key), str | None) for key in ("apiVersion", "kind")):
        raise ApiError(400, f"the object provided is unrecognized (must be of type {name}): couldn't get version/kind")
    given_version, given_name = body.get("apiVersion") or api_version, body.get("kind") or name
    if (given_version, given_name) != (api_version, name):
        why = f'no kind "{given_name}" is registered for version "{given_version}" at this path'
        raise ApiError(400, _preamble(given_version, given_name, name) + why)
    return body if body.get("kind") and body.get("apiVersion") else {**body, "kind": name, "apiVersion": api_version}


def _preamble(api_version: str, given: str, wanted: str) -> str:
    return f'{given} in version "{api_version.rpartition("/")[2]}" cannot be handled as a {wanted}: '


def in_namespace(obj: Object, namespace: str) -> Object:
    """The object with the path's namespace, which is empty for a kind that has none."""
    given = obj.get("metadata", EMPTY).get("namespace", "")
    if given == namespace:
        return obj
    if given and namespace:
        raise ApiError(400, "the namespace of the provided object does not match the namespace sent on the request")
    return with_metadata(obj, namespace=namespace or None)


def at_key(obj: Object, key: Key) -> Object:
    obj, name = in_namespace(obj, key[0]), key[1]
    if not obj.name:
        raise ApiError(400, f"the name of the object ({name} based on URL) was undeterminable: name must be provided")
    if obj.name != name:
        raise ApiError(400, f"the name of the object ({obj.name}) does not match the name on the URL ({name})")
    return obj


def stand_in_object(value: object) -> Object | None:
    """What a reactor returned, if it can stand for an object."""
    return as_object(from_models(value)) if isinstance(value, Mapping) or is_model(value) else None
