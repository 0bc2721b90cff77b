"""`cluster.apply`, which works as `kubectl apply` does, and `cluster.patch`."""

from __future__ import annotations

import json
import warnings
from collections import ChainMap
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from harness.api.access.built_in import is_untouched
from harness.api.client import Api, server_of
from harness.api.direct.batches import all_or_nothing, explained, write_each
from harness.api.errors import ApiWarning
from harness.api.kinds import Kind
from harness.api.options import WriteOptions
from harness.api.ownership import LAST_APPLIED
from harness.api.patches import three_way_merge
from harness.core.errors import ApiError
from harness.model.frozen import EMPTY, Json, freeze
from harness.model.manifests import Manifest, from_models
from harness.model.objects import Object, with_metadata

_SERVER_SET = dict.fromkeys(("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"))
_as_text = json.JSONEncoder(separators=(",", ":"), check_circular=False, skipkeys=True, default=str).encode


def apply(api: Api, manifests: Sequence[Manifest]) -> list[Object]:
    last_applied = ChainMap[str, str]({}, server_of(api).last_applied)
    with _strictly(api) as strict:
        stored = write_each(strict, manifests, partial(_apply_one, strict, last_applied))
    server_of(api).last_applied.update(last_applied.maps[0])
    return stored


def assume_applied(api: Api, live: Object, manifest: Json) -> None:
    """Have the next `apply` take this for the manifest that `live` came from, unless the real one is known."""
    if LAST_APPLIED not in live.annotations:
        server_of(api).last_applied.setdefault(live.uid, _as_text(manifest))


def patch(api: Api, obj: Object, changes: Json) -> Object:
    """Unlike a client's, this patch may change the status along with the rest."""
    changes = from_models(changes)
    if not isinstance(changes, dict):
        raise TypeError(f"a merge patch is a dict, got {changes!r}")
    has_status = "status" in changes and "status" in api.kinds.of(obj).subresources
    rest = {key: value for key, value in changes.items() if key != "status" or not has_status}
    with _strictly(api) as strict:
        try:
            patched = strict.patch(obj, rest) if rest or not has_status else obj
            return strict.patch(patched, {"status": changes["status"]}, "status") if has_status else patched
        except ApiError as error:
            raise explained(api, error, Manifest(obj)) from None


@contextmanager
def _strictly(api: Api) -> Iterator[Api]:
    """Access for which an unknown field is an error, and whose warnings are Python's."""
    texts: list[str] = []
    with all_or_nothing(api):
        yield Api(
            server_of(api), api.actor, WriteOptions(api.actor, field_validation="Strict", warnings=texts), user=api.user
        )
        for text in texts:
            warnings.warn(text, ApiWarning, stacklevel=5)


def _apply_one(api: Api, last_applied: MutableMapping[str, str], kind: Kind, given: Object) -> Object:
    metadata = given["metadata"]
    applied = given if _SERVER_SET.keys().isdisjoint(metadata) else with_metadata(given, **_SERVER_SET)
    live = server_of(api).find(kind, (given.namespace, given.name))
    if live is None:
        stored = api.create(applied)
    else:
        last = _from_text(last_applied.get(live.uid) or live.annotations.get(LAST_APPLIED, "{}"))
        merged = Object(three_way_merge(live, last, applied, kind.schema))
        version = metadata.get("resourceVersion") or live["metadata"]["resourceVersion"]
        if is_untouched(live):  # A dump has such a role under another cluster's version.
            version = live["metadata"]["resourceVersion"]
        stored = api.update(with_metadata(merged, resourceVersion=version))
    last_applied[stored.uid] = _as_text(applied)
    return stored


def _from_text(text: str) -> Any:
    try:
        return freeze(json.loads(text))
    except ValueError:
        return EMPTY
