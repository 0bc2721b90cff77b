"""The store: the current version of every object, indexes over them, recent history, and who is told of a change.

Handlers are called inside the write, so nobody ever has a stale view. In return a handler may only update its own
caches and add work to a queue: it must not write. What it raises is held back until the write is whole and all
other handlers have heard of it, or their caches would be wrong for good.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from harness.api.journal import Journal
from harness.core.action import Action
from harness.core.clock import MICROS
from harness.core.log import ActionLog
from harness.core.loop import Loop
from harness.model.frozen import FrozenDict
from harness.model.objects import Key, Object, key_of

HISTORY_LENGTH = 10_000
"""How many changes of one resource a watch or a paged list can go back."""
AGED_HISTORY_LENGTH = 100
"""How many are kept however old they are."""
HISTORY_MICROS = 3600 * MICROS
"""The rest are kept for at least this long."""

Change = tuple[int, Key, Object | None, Object | None]
"""The store's version after it, and the object's key, old version and new version."""
Handler = Callable[[Object | None, Object | None], object]
"""Gets the old and the new version. The old is `None` for a creation, and the new for a removal."""
Indexer = Callable[[Object], Collection[Hashable]]
"""The values under which an object is to be found."""


class Index:
    """The objects of one kind by some value, in the order in which they got it."""

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._buckets: dict[Hashable, dict[Key, Object]] = {}

    def __getitem__(self, value: Hashable) -> Collection[Object]:
        """A live view: copy it before writing while you iterate."""
        bucket = self._buckets.get(value)
        return () if bucket is None else bucket.values()

    def update(self, key: Key, old: Object | None, new: Object | None) -> None:
        values = () if new is None else self._indexer(new)
        if old is not None and (previous := self._indexer(old)) != values:
            for value in previous:
                if value not in values and (bucket := self._buckets.get(value)) is not None:
                    bucket.pop(key, None)
                    if not bucket:
                        del self._buckets[value]
        if new is not None:
            for value in values:
                self._buckets.setdefault(value, {})[key] = new


class Publisher:
    """Tells handlers of changes."""

    def __init__(self) -> None:
        self.handlers: list[Handler] = []

    def subscribe(self, handler: Handler) -> Subscription:
        self.handlers.append(handler)
        return Subscription(self, handler)


class Subscription:
    """A watch that is under way."""

    def __init__(self, publisher: Publisher, handler: Handler) -> None:
        self._publisher: Publisher | None = publisher
        self._handler = handler

    def remove(self) -> None:
        """Stop calling the handler, from the next change on. A second call does nothing."""
        if self._publisher is not None:
            handlers = list(self._publisher.handlers)  # The store may be walking the old list.
            handlers.remove(self._handler)
            self._publisher.handlers = handlers
            self._publisher = None


class Table(Publisher):
    """The objects of one resource."""

    def __init__(self) -> None:
        super().__init__()
        self.objects: dict[Key, Object] = {}
        self.history: deque[Change] = deque(maxlen=HISTORY_LENGTH)
        """The latest changes. While handlers are called, the last is the one that they are told of."""
        self.forgotten_before = 0
        self.is_quiet = False
        """Its changes are no work for anybody: those who watch everything do not hear of them."""
        self._indexes: dict[Indexer, Index] = {}

    def index(self, indexer: Indexer) -> Index:
        """Built on first use, and shared by all who pass the same function."""
        index = self._indexes.get(indexer)
        if index is None:
            index = self._indexes[indexer] = Index(indexer)
            for key, obj in self.objects.items():
                index.update(key, None, obj)
        return index

    def set(self, key: Key, new: Object | None) -> Object | None:
        old = self.objects.get(key)
        if new is None:
            del self.objects[key]
        else:
            self.objects[key] = new
        for index in self._indexes.values():
            index.update(key, old, new)
        return old


@dataclass(slots=True)
class _Transaction:
    changes: list[tuple[Table, Change, Action | None]] = field(default_factory=list)
    on_commit: list[Callable[[], object]] = field(default_factory=list)
    on_undo: list[Callable[[], object]] = field(default_factory=list)


class Store(Publisher):
    """A table for each resource. Its own handlers are told of every change to any table but that of Events."""

    def __init__(self, loop: Loop, log: ActionLog) -> None:
        super().__init__()
        self.version = 0
        self.journal = Journal(log.entries.limit)
        self.tables: dict[str, Table] = {}
        self.cause: Action | None = None
        """The action whose change is being made, or announced to handlers."""
        self.on_first_use: dict[str, Callable[[Table], object]] = {}
        """Fills a resource's table when it is first asked for."""
        self.after_first_use: dict[str, list[Callable[[], object]]] = {}
        """Are called once it is filled."""
        self.forgotten_before = 0
        self._loop = loop
        self._log = log
        self._transaction: _Transaction | None = None
        self._next_aging = HISTORY_MICROS
        self._aged_version = 0
        loop.on_idle(self._age_history)

    def has_objects(self, resource: str) -> bool:
        return resource in self.tables and bool(self.tables[resource].objects)

    def table(self, resource: str) -> Table:
        if resource not in self.tables:
            table = self.tables[resource] = Table()
            if resource in self.on_first_use:
                self.on_first_use.pop(resource)(table)
            for task in self.after_first_use.pop(resource, ()):
                task()
        return self.tables[resource]

    def put(self, resource: str, obj: Object, **metadata: Any) -> Object:
        """Store an object under the next version, with some last additions to its metadata."""
        table = self.table(resource)
        self.version += 1
        stamped = FrozenDict(obj["metadata"], resourceVersion=str(self.version), **metadata)
        stored = Object(obj, metadata=stamped)
        self._change(table, (stamped.get("namespace", ""), stamped["name"]), stored)
        return stored

    def restore(self, resource: str, obj: Object) -> Object:
        """Store an object under the version that it has."""
        table = self.table(resource)
        self.version = max(self.version + 1, int(obj["metadata"]["resourceVersion"]))
        self._change(table, key_of(obj), obj)
        return obj

    def remove(self, resource: str, key: Key) -> None:
        table = self.table(resource)
        self.version += 1
        self._change(table, key, None)

    def oldest_version(self, resource: str) -> int:
        """The earliest version since which every change of the resource is still known."""
        table = self.table(resource)
        overflowed_at = table.history[0][0] if len(table.history) == HISTORY_LENGTH else 0
        return max(self.forgotten_before, table.forgotten_before, overflowed_at)

    def changes_since(self, resource: str, version: int) -> list[Change]:
        changes = []
        for change in reversed(self.table(resource).history):
            if change[0] <= version:
                break
            changes.append(change)
        return changes[::-1]

    @property
    def in_transaction(self) -> bool:
        return self._transaction is not None

    def on_commit(self, task: Callable[[], object]) -> None:
        """Run `task` once the writes so far are final."""
        if self._transaction is None:
            task()
        else:
            self._transaction.on_commit.append(task)

    def on_undo(self, task: Callable[[], object]) -> None:
        """Run `task` if the writes so far are taken back."""
        if self._transaction is not None:
            self._transaction.on_undo.append(task)

    @contextmanager
    def transaction(self, *, commit: bool = True) -> Iterator[None]:
        """Writes show in tables and indexes at once. Handlers hear of them at the end, unless they are undone."""
        outer, version = self._transaction, self.version
        current = self._transaction = _Transaction()
        succeeded = False
        try:
            yield
            succeeded = commit
        finally:
            self._transaction = outer
            if not succeeded:
                self.version = version
                self._undo(current)
            elif outer is not None:
                outer.changes += current.changes
                outer.on_commit += current.on_commit
                outer.on_undo += current.on_undo
            else:
                self._commit(current)

    def _age_history(self) -> None:
        """Forget the changes that were there at the last such call, so that a long run stays in flat memory."""
        if self._loop.clock.micros >= self._next_aging:
            for table in self.tables.values():
                while len(table.history) > AGED_HISTORY_LENGTH and table.history[0][0] <= self._aged_version:
                    table.forgotten_before = table.history.popleft()[0]
            self._next_aging = self._loop.clock.micros + HISTORY_MICROS
            self._aged_version = self.version

    def _undo(self, transaction: _Transaction) -> None:
        for table, (_, key, old, _), _ in reversed(transaction.changes):
            table.set(key, old)
        for task in reversed(transaction.on_undo):
            task()

    def _commit(self, transaction: _Transaction) -> None:
        outer_cause = self.cause
        try:
            for table, change, cause in transaction.changes:
                self.cause = cause
                self._announce(table, change)
        finally:
            self.cause = outer_cause
        for task in transaction.on_commit:
            task()
        self._loop.raise_pending()

    def _change(self, table: Table, key: Key, new: Object | None) -> None:
        change = (self.version, key, table.set(key, new), new)
        if self._transaction is None:
            self._announce(table, change)
        else:
            self._transaction.changes.append((table, change, self.cause))

    def _announce(self, table: Table, change: Change) -> None:
        table.history.append(change)
        _, _, old, new = change
        self.journal.changes.append((self._log.entries.length, self._loop.clock.micros, self.cause, old, new))
        for handler in table.handlers:
            try:
                handler(old, new)
            except BaseException as error:
                self._loop.fail_soon(error)
        if not table.is_quiet:
            self._loop.changes += 1
            for handler in self.handlers:
                try:
                    handler(old, new)
                except BaseException as error:
                    self._loop.fail_soon(error)
