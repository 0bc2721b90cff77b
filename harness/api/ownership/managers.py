"""`metadata.managedFields`: who owns which fields, and how an ordinary write changes that."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from harness.api.ownership.compare import Changes
from harness.api.ownership.field_set import CACHE_SIZE, FieldSet, difference, parse, union
from harness.model.frozen import FrozenDict, FrozenList

MAX_UPDATERS = 10


class Manager(NamedTuple):
    """Whose an entry is. The same name makes a separate entry for each operation and subresource."""

    name: str
    operation: str
    api_version: str
    subresource: str = ""

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def is_same(self, other: Manager) -> bool:
        """An applier stays the same whichever version it applies."""
        return self == other._replace(api_version=self.api_version) if self.operation == "Apply" else self == other


class Claim(NamedTuple):
    """What one manager owns of an object."""

    fields: FieldSet | None
    time: str | None


Row = tuple[Manager, Claim, FrozenDict]
"""An entry of `managedFields`, and what it means."""


class ManagedFields(FrozenList):
    """Entries that are known to be well formed and in order. Objects with the same history share one."""

    __slots__ = ("rows",)
    __hash__ = object.__hash__  # type: ignore[assignment]
    rows: Sequence[Row]

    @classmethod
    def of(cls, rows: Iterable[Row]) -> ManagedFields:
        """The entries of the managers that own anything: appliers first, then from the oldest to the newest."""
        owners = [row for row in rows if row[1].fields is not None]
        owners.sort(key=_order)
        entries = cls([row[2] for row in owners])
        entries.rows = tuple(owners)
        return entries

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenList, (list(self),)


def _order(row: Row) -> tuple[str, str, Manager]:
    return row[0].operation, row[1].time or "", row[0]


NO_MANAGERS = ManagedFields.of(())


def read_claims(entries: Sequence[Any]) -> dict[Manager, Claim]:
    """Raises `ValueError` if an entry is malformed."""
    claims = {}
    for entry in entries:
        manager = Manager(
            entry.get("manager", ""), entry.get("operation"), entry.get("apiVersion"), entry.get("subresource", "")
        )
        if manager.operation not in ("Apply", "Update") or not manager.api_version:
            raise ValueError("an entry needs an apiVersion, and the operation Apply or Update")
        if entry.get("fieldsType") != "FieldsV1":
            raise ValueError("an entry needs the fieldsType FieldsV1")
        claims[manager] = Claim(parse(entry.get("fieldsV1", {})) or None, entry.get("time"))
    return claims


def write_claims(claims: Mapping[Manager, Claim], *more: tuple[Manager, Claim]) -> ManagedFields:
    return ManagedFields.of([_row(*pair) for pair in (*claims.items(), *more)])


def as_managed_fields(entries: Sequence[Any] | None) -> ManagedFields:
    """Entries from outside, checked and put in order. Malformed ones count as none."""
    if isinstance(entries, ManagedFields):
        return entries
    try:
        return write_claims(read_claims(entries)) if entries else NO_MANAGERS
    except ValueError:
        return NO_MANAGERS


@lru_cache(CACHE_SIZE)
def _row(manager: Manager, claim: Claim) -> Row:
    name, operation, api_version, subresource = manager
    entry = dict[str, Any](manager=name) if name else {}
    entry["operation"], entry["apiVersion"] = operation, api_version
    if claim.time:
        entry["time"] = claim.time
    entry["fieldsType"], entry["fieldsV1"] = "FieldsV1", claim.fields
    if subresource:
        entry["subresource"] = subresource
    return manager, claim, FrozenDict(entry)


def comparable(claims: Mapping[Manager, Claim], manager: Manager) -> dict[Manager, Claim]:
    """Entries for another group name other fields, as with the two forms of an Event. The real server drops them."""
    return {other: claim for other, claim in claims.items() if other.group == manager.group}


def release(claims: Mapping[Manager, Claim], fields: FieldSet | None) -> dict[Manager, Claim]:
    """The claims without `fields`."""
    return {manager: Claim(difference(claim.fields, fields), claim.time) for manager, claim in claims.items()}


@lru_cache(CACHE_SIZE)
def record_update(entries: ManagedFields, changes: Changes, manager: Manager, time: str) -> ManagedFields:
    """After a write that is no apply: `manager` takes what it set, and nobody owns what it removed."""
    changed, removed = changes
    touched, rows = changed if removed is None else union(changed, removed), {}
    for row in entries.rows:
        other, fields = row[0], row[1].fields
        if other.api_version == manager.api_version or other.group == manager.group:
            # Most writes stay clear of others' fields altogether, as a status does of a spec.
            if touched is not None and fields is not None and not touched.keys().isdisjoint(fields):
                lost = removed if other == manager else touched
                if lost is not None and (kept := difference(fields, lost)) is not fields:
                    row = _row(other, Claim(kept, row[1].time))
            rows[other] = row
    if changed is not None:
        own = rows[manager][1].fields if manager in rows else None
        rows[manager] = _row(manager, Claim(changed if own is None else union(own, changed), time))
    if len(rows) > MAX_UPDATERS:
        return write_claims(_fold_oldest({other: row[1] for other, row in rows.items()}))
    return ManagedFields.of(rows.values())


def _fold_oldest(claims: dict[Manager, Claim]) -> dict[Manager, Claim]:
    """Keep the number of updaters bounded, by joining the oldest of each version in one entry."""
    updaters = [manager for manager, claim in claims.items() if manager.operation == "Update" and claim.fields]
    updaters.sort(key=lambda manager: (claims[manager].time or "", manager))
    excess = len(updaters) - MAX_UPDATERS
    oldest: dict[str, Manager] = {}
    for manager in updaters:
        first = oldest.setdefault(manager.api_version, manager)
        if excess > 0 and first != manager:
            ancient = Manager("ancient-changes", "Update", manager.api_version)
            folded = claims.pop(manager)
            earlier = claims.pop(ancient if ancient in claims else first, folded)
            claims[ancient] = Claim(union(earlier.fields, folded.fields), folded.time)
            excess -= 1
    return claims
