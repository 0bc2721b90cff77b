"""Lists: at which version they are read, and their pages, which all come from one snapshot."""

from __future__ import annotations

import base64
import json
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

from harness.api.kinds import Cause, Kind
from harness.api.options import refuse_options
from harness.api.query import Query, parse_number
from harness.api.selection import Selection, selection_of
from harness.api.store import Store
from harness.api.validation.causes import forbidden, unsupported
from harness.api.versions import stored_resource
from harness.core.errors import ApiError
from harness.model.frozen import Json
from harness.model.objects import Key, Object, key_of

_MATCHES = ("Exact", "NotOlderThan", "")
_KEPT_SNAPSHOTS = 8


class Page(NamedTuple):
    """Some or all of a list's objects, and its metadata."""

    objects: Sequence[Object]
    metadata: Json


class Lister:
    """Answers clients' lists from one store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # Those of unfinished lists, so that paging through n objects does not sort them for each page.
        self._snapshots: dict[tuple[Any, ...], list[Object]] = {}

    def page(self, kind: Kind, key: Key, query: Query) -> Page:
        selection = selection_of(kind, key, query)
        limit = parse_number(query.get("limit")) or 0
        version, after = self._start(kind, query, limit)
        if query.get("resourceVersion") == "0" and after is None:
            limit = 0  # The real server answers these from a cache, which does not page.
        identity = (
            kind,
            key[0],
            version,
            *map(query.get, ("labelSelector", "fieldSelector")),
        )
        objects = self._snapshots.pop(identity, None) or self._snapshot(selection, version)
        start = 0 if after is None else bisect_right(objects, after, key=_path)
        end = start + limit if limit > 0 else len(objects)
        metadata: dict[str, Any] = {"resourceVersion": str(version)}
        if end < len(objects):
            if len(self._snapshots) >= _KEPT_SNAPSHOTS:
                del self._snapshots[next(iter(self._snapshots))]
            self._snapshots[identity] = objects
            metadata["continue"] = _token(version, _path(objects[end - 1]))
            if not selection.has_selectors:
                metadata["remainingItemCount"] = len(objects) - end
        return Page(objects[start:end], metadata)

    def _start(self, kind: Kind, query: Query, limit: int) -> tuple[int, str | None]:
        """The version to read at, and the path after which to begin."""
        match, token = query.get("resourceVersionMatch", ""), query.get("continue")
        refuse_options("ListOptions", _causes(query, match))
        oldest, current = self._store.oldest_version(stored_resource(kind)), self._store.version
        wanted = requested_version(query, current)
        if token and wanted:
            raise ApiError(400, "specifying resource version is not allowed when using continue")
        if token:
            version, after = _read_token(token)
            if 0 <= version < oldest:
                raise _ExpiredToken(_token(-1, after))
            return current if version < 0 else min(version, current), after
        if wanted and (match == "Exact" or (not match and limit > 0)):
            if wanted < oldest:
                raise ApiError(410, "The resourceVersion for the provided list is too old.")
            return wanted, None
        return current, None

    def _snapshot(self, selection: Selection, version: int) -> list[Object]:
        resource = stored_resource(selection.kind)
        table, later = self._store.table(resource), self._store.changes_since(resource, version)
        earlier = {key: old for _, key, old, _ in reversed(later)}
        objects = (
            selection.among(filter(None, (table.objects | earlier).values())) if later else selection.in_table(table)
        )
        return objects if selection.namespace else sorted(objects, key=_path)


def _path(obj: Object) -> str:
    """The real server lists in the order of this text, which puts the namespace `a-b` before `a`."""
    return "/".join(key_of(obj))


def requested_version(query: Query, current: int | None = None) -> int:
    """The query's `resourceVersion`, or 0. One that is later than `current` is refused."""
    text = query.get("resourceVersion") or "0"
    if not (text.isascii() and text.isdigit() and len(text) <= 20):
        why = f'Invalid value: "{text}": strconv.ParseUint: parsing "{text}": invalid syntax'
        raise ApiError(400, f"invalid resource version: resourceVersion: {why}")
    if current is not None and int(text) > current:
        cause = {"reason": "ResourceVersionTooLarge", "message": "Too large resource version"}
        message = f"Timeout: Too large resource version: {text}, current: {current}"
        raise ApiError(504, message, details={"causes": [cause]}, retry_after=1)
    return int(text)


def _causes(query: Query, match: str) -> list[Cause]:
    version, option = query.get("resourceVersion"), "resourceVersionMatch"
    mistakes = {
        f"{option} is forbidden unless resourceVersion is provided": match and not version,
        f"{option} is forbidden when continue is provided": match and query.get("continue"),
        f'{option} "exact" is forbidden for resourceVersion "0"': match == "Exact" and version == "0",
    }
    causes = [forbidden(option, why) for why, is_made in mistakes.items() if is_made]
    if match not in _MATCHES:
        causes.append(unsupported(option, match, _MATCHES))
    if "sendInitialEvents" in query:
        causes.append(forbidden("sendInitialEvents", "sendInitialEvents is forbidden for list"))
    return causes


def _token(version: int, after: str) -> str:
    content = json.dumps({"v": "meta.k8s.io/v1", "rv": version, "start": after})
    return base64.urlsafe_b64encode(content.encode()).decode().rstrip("=")


def _read_token(token: str) -> tuple[int, str]:
    try:
        content = json.loads(base64.urlsafe_b64decode(token + "=="))
        return int(content["rv"]), str(content["start"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        raise ApiError(400, "invalid continue token: continue key is not valid") from None


class _ExpiredToken(ApiError):
    """Carries a token with which the client may read the rest from the present state."""

    def __init__(self, token: str) -> None:
        super().__init__(
            410,
            "The provided continue parameter is too old to display a consistent list result. You can start a new list "
            "without the continue parameter, or use the continue token in this response to retrieve the remainder of "
            "the results.",
        )
        self._token = token

    def to_status(self) -> dict[str, Any]:
        return super().to_status() | {"metadata": {"continue": self._token}}
