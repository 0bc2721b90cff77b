"""`metadata.managedFields`: who owns which fields, and how an ordinary write changes that."""

from collections.abc import Mapping, Sequence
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

    def is_same(self, other: "Manager") -> bool:
        """An applier stays the same whichever version it applies."""
        return self == other._replace(api_version=self.api_version) if self.operation == "Apply" else self == other


class Claim(NamedTuple):
    fields: FieldSet | None
    time: str | None


class ManagedFields(FrozenList):
    """Entries that are known to be well formed and in order. Objects with the same history share one."""

    __slots__ = ()
    __hash__ = object.__hash__  # type: ignore[assignment]


NO_MANAGERS = ManagedFields()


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
    """The entries of the managers that own anything: appliers first, then from the oldest to the newest."""
    rows = [(manager, claim) for manager, claim in (*claims.items(), *more) if claim.fields is not None]
    if len(rows) > 1:
        rows.sort(key=lambda row: (row[0].operation, row[1].time or "", row[0]))
    return ManagedFields([_entry(*row) for row in rows])


def as_managed_fields(entries: Sequence[Any] | None) -> ManagedFields:
    """Entries from outside, checked and put in order. Malformed ones count as none."""
    if isinstance(entries, ManagedFields):
        return entries
    try:
        return write_claims(read_claims(entries)) if entries else NO_MANAGERS
    except ValueError:
        return NO_MANAGERS


@lru_cache(CACHE_SIZE)
def _entry(manager: Manager, claim: Claim) -> FrozenDict:
    entry = {
        "manager": manager.name,
        "operation": manager.operation,
        "apiVersion": manager.api_version,
        "time": claim.time,
        "fieldsType": "FieldsV1",
        "fieldsV1": claim.fields,
        "subresource": manager.subresource,
    }
    return FrozenDict({key: value for key, value in entry.items() if value})


def comparable(claims: Mapping[Manager, Claim], manager: Manager) -> dict[Manager, Claim]:
    """Entries for another group name other fields, as with the two forms of an Event. The real server drops them."""
    group = manager.api_version.rpartition("/")[0]
    return {other: claim for other, claim in claims.items() if other.api_version.rpartition("/")[0] == group}


def release(claims: Mapping[Manager, Claim], fields: FieldSet | None) -> dict[Manager, Claim]:
    """The claims without `fields`."""
    return {manager: Claim(difference(claim.fields, fields), claim.time) for manager, claim in claims.items()}


@lru_cache(CACHE_SIZE)
def record_update(entries: ManagedFields, changes: Changes, manager: Manager, time: str) -> ManagedFields:
    """After a write that is no apply: `manager` takes what it set, and nobody owns what it removed."""
    changed, removed = changes
    claims = release(comparable(_known_claims(entries), manager), union(changed, removed))
    if changed is not None:
        claims[manager] = Claim(union(claims[manager].fields if manager in claims else None, changed), time)
    return write_claims(_fold_oldest(claims) if len(claims) > MAX_UPDATERS else claims)


@lru_cache(CACHE_SIZE)
def _known_claims(entries: ManagedFields) -> Mapping[Manager, Claim]:
    return read_claims(entries)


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
